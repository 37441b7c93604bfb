//! Commands as values, and seeded random mixes of them.

use crossbook_core::matching::{
    AMOUNT_MAX, Book, Event, OpenOrder, Options, Order, Plain, Refusal, Rules, SelfTrade, Side,
    State, TimeInForce,
};
use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub enum Command {
    Submit(Order),
    Cancel(u64),
    CancelAll(Filter),
    Amend { id: u64, price: Option<u64>, quantity: Option<u64> },
    Expire(u64),
    SetRules(Rules),
    SetState(State),
}

#[derive(Clone, Copy, Debug)]
pub struct Filter {
    owner: Option<u64>,
    side: Option<Side>,
}

impl Filter {
    pub fn picks(self, open: &OpenOrder) -> bool {
        (self.owner.is_none() || self.owner == open.order.options.owner)
            && (self.side.is_none() || self.side == Some(open.order.side))
    }
}

impl Command {
    pub fn apply(self, book: &mut Book) -> Result<Vec<Event>, Refusal> {
        let mut events = Vec::new();
        let sink = &mut events;
        let result = match self {
            Self::Submit(Order { id, side, price, quantity, time_in_force, options })
                if options == Options::NONE =>
            {
                book.submit(
                    &Order { id, side, price, quantity, time_in_force, options: Plain },
                    sink,
                )
            }
            Self::Submit(order) => book.submit(&order, sink),
            Self::Cancel(id) => book.cancel(id, sink),
            Self::CancelAll(filter) => {
                let count = book.cancel_all(|open| filter.picks(open), sink);
                count.map(|count| assert_eq!(count, sink.len()))
            }
            Self::Amend { id, price, quantity } => book.amend(id, price, quantity, sink),
            Self::SetRules(rules) => book.set_rules(rules),
            Self::Expire(now) => {
                book.expire(now, sink);
                Ok(())
            }
            Self::SetState(state) => {
                book.set_state(state, sink);
                Ok(())
            }
        };
        assert!(result.is_ok() || events.is_empty(), "a refusal came with {events:?}");
        result.map(|()| events)
    }
}

/// Each seed picks its own market: how wide, how large, and how often each option is used.
pub struct Generator {
    rng: Rng,
    lowest_price: u64,
    prices: u64,
    quantities: u64,
    /// How far apart buyers and sellers stay, so that some books grow deep.
    gap: u64,
    ids: u64,
    option_percent: u8,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let prices = rng.choice([3, 8, 20, 60, 2_000]).unwrap();
        Self {
            lowest_price: rng.choice([1, 100, 100, 10_000, AMOUNT_MAX - 2 * prices]).unwrap(),
            prices,
            quantities: rng.choice([2, 10, 10, 100, AMOUNT_MAX]).unwrap(),
            gap: rng.choice([0, prices / 2, prices * 9 / 10]).unwrap(),
            ids: rng.choice([16, 64, 600]).unwrap(),
            option_percent: rng.choice([0, 10, 25, 50]).unwrap(),
            rng,
        }
    }

    pub fn next(&mut self, book: &Book) -> Command {
        let id = self.id();
        if book.state() != State::Open && self.percent(4) {
            return Command::SetState(State::Open);
        }
        match self.rng.u16(..1000) {
            0..2 => {
                let owner = self.percent(70).then(|| self.rng.u64(..3));
                Command::CancelAll(Filter { owner, side: self.percent(50).then(|| self.side()) })
            }
            2..5 => Command::SetState(*self.rng.choice(State::ALL).unwrap()),
            5..10 => Command::SetState(State::Auction),
            10..18 => Command::SetRules(self.rules()),
            18..60 => Command::Expire((book.now() + self.rng.u64(..6)).saturating_sub(1)),
            60..230 => Command::Cancel(id),
            230..380 => {
                let side = book.order(id).map_or(Side::Buy, |open| open.order.side);
                let price = self.percent(40).then(|| self.price(side));
                Command::Amend { id, price, quantity: self.percent(70).then(|| self.quantity()) }
            }
            _ => Command::Submit(self.order(id, book.now())),
        }
    }

    pub fn id(&mut self) -> u64 {
        // Half are small, and half differ only in their high bits, so that they collide.
        let id = self.rng.u64(..self.ids);
        if id.is_multiple_of(2) { id / 2 } else { id.reverse_bits() }
    }

    pub fn side(&mut self) -> Side {
        if self.rng.bool() { Side::Buy } else { Side::Sell }
    }

    pub fn price(&mut self, side: Side) -> u64 {
        let gap = if (side == Side::Sell) == self.percent(97) { self.gap } else { 0 };
        let price = self.lowest_price + gap + self.rng.u64(..self.prices);
        self.or_extreme(price)
    }

    pub fn quantity(&mut self) -> u64 {
        let quantity = self.rng.u64(1..=self.quantities);
        self.or_extreme(quantity)
    }

    fn percent(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn or_extreme(&mut self, amount: u64) -> u64 {
        let extremes = [0, 1, AMOUNT_MAX, AMOUNT_MAX + 1, u64::MAX];
        extremes.get(self.rng.usize(..800)).copied().unwrap_or(amount)
    }

    /// Whether to use an option: often where it fits, and now and then where it does not.
    fn option(&mut self, fits: bool) -> bool {
        self.percent(self.option_percent) && (fits || self.percent(3))
    }

    fn order(&mut self, id: u64, now: u64) -> Order {
        let (side, quantity) = (self.side(), self.quantity());
        let price = self.percent(88).then(|| self.price(side));
        let time_in_force = match self.percent(if price.is_some() { 20 } else { 60 }) {
            true => *self.rng.choice(&TimeInForce::ALL[1..]).unwrap(),
            false => TimeInForce::Gtc,
        };
        let (market, rests) =
            (price.is_none(), price.is_some() && time_in_force == TimeInForce::Gtc);
        let stop_price = self.option(true).then(|| self.price(side.opposite()));
        let owner = (self.option(true) || self.option(true)).then(|| self.rng.u64(..3));
        let prevents = self.option(owner.is_some()) || self.option(owner.is_some());
        let options = Options {
            owner,
            self_trade: SelfTrade::ALL[if prevents { self.rng.usize(1..4) } else { 0 }],
            post_only: self.option(rests && stop_price.is_none()) && self.rng.bool(),
            expires_at: self
                .option(rests || stop_price.is_some())
                .then(|| now + self.rng.u64(..20)),
            display: self.option(rests).then(|| self.display(quantity)),
            stop_price,
            worst_price: self.option(market).then(|| self.price(side.opposite())),
            spend_cap: (self.option(market && side == Side::Buy))
                .then(|| u128::from(self.price(Side::Sell)) * u128::from(self.quantity())),
        };
        Order { id, side, price, quantity, time_in_force, options }
    }

    fn display(&mut self, quantity: u64) -> u64 {
        let display = (quantity / self.rng.u64(1..8)).saturating_add(self.rng.u64(..3));
        self.or_extreme(display)
    }

    fn rules(&mut self) -> Rules {
        let band = self.rng.choice([0, 1, 100, 300, 1_000, 5_000, 30_000, u32::MAX]);
        Rules {
            min_quantity: if self.percent(20) { self.quantity() / 2 } else { 1 },
            max_quantity: if self.percent(20) { self.quantity() } else { AMOUNT_MAX },
            price_band_bps: band.filter(|_| self.rng.bool()),
        }
    }
}
