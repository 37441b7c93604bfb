//! Random mixes of every feature, through both books.

use std::collections::HashSet;
use std::panic::catch_unwind;

use crossbook_core::matching::{Book, CloseReason, Event, Order, Refusal, Side};

use crate::audit::{Ledger, check_not_crossed, check_queries};
use crate::commands::{Command, Generator};
use crate::reference::Reference;

const COMMANDS_PER_SEED: u64 = 1_000;
/// Events are compared after every command, and the whole state after this many.
const AUDIT_EVERY: u64 = 25;

struct Trial {
    book: Book,
    reference: Reference,
    ledger: Ledger,
    generator: Generator,
    /// The codes of the refusals and closes that have come up.
    seen: HashSet<&'static str>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let (book, reference, ledger, seen) = Default::default();
        Self { book, reference, ledger, generator: Generator::new(seed), seen }
    }

    fn apply(&mut self, command: Command) {
        let result = command.apply(&mut self.book);
        assert_eq!(result, self.reference.apply(command), "{command:?}");
        check_not_crossed(&self.book);
        match result {
            Err(refusal) => _ = self.seen.insert(refusal.code()),
            Ok(events) => {
                self.ledger.record(command, &events);
                self.seen.extend(events.iter().filter_map(|event| match event {
                    Event::Closed { reason, .. } => Some(reason.code()),
                    _ => None,
                }));
            }
        }
    }

    fn audit(&mut self) {
        let Self { book, reference, generator, .. } = self;
        let orders = reference.orders();
        assert_eq!(book.orders().collect::<Vec<_>>(), orders);
        assert_eq!((book.state(), book.rules()), (reference.state, reference.rules));
        assert_eq!((book.last_price(), book.now()), (reference.last_price, reference.now));
        assert_eq!(book.indicative(), reference.indicative());
        check_queries(book, &orders, generator);
        self.ledger.check(book);
    }

    /// Goes on with a restored copy, which the reference then holds to everything that follows.
    fn restart(&mut self) {
        let snapshot = self.book.snapshot();
        self.book = Book::restore(&snapshot).unwrap().clone();
        assert_eq!(self.book.snapshot(), snapshot);
    }
}

fn run_seed(seed: u64) -> HashSet<&'static str> {
    let mut trial = Trial::new(seed);
    let restart_every = [7, 101, u64::MAX][seed as usize % 3];
    for step in 1..=COMMANDS_PER_SEED {
        let command = trial.generator.next(&trial.book);
        trial.apply(command);
        if step % restart_every == 0 {
            trial.restart();
        }
        if step % AUDIT_EVERY == 0 {
            trial.audit();
        }
    }
    trial.seen
}

/// `CROSSBOOK_MATCHING_SEEDS=100000` makes it a hundred million commands.
#[test]
fn the_book_agrees_with_the_reference() {
    let seeds = std::env::var("CROSSBOOK_MATCHING_SEEDS").map_or(400, |it| it.parse().unwrap());
    let mut seen = HashSet::new();
    for seed in 0..seeds {
        seen.extend(catch_unwind(|| run_seed(seed)).unwrap_or_else(|_| panic!("seed {seed}")));
    }
    let refusals = Refusal::ALL.iter().map(|it| it.code());
    let codes = refusals.chain(CloseReason::ALL.iter().map(|it| it.code()));
    assert_eq!(codes.filter(|code| !seen.contains(code)).collect::<Vec<_>>(), ["book_full"]);
}

/// Enough levels to split the ladder's runs, and enough cancels to purge them, several times over.
#[test]
fn wide_books_agree_as_they_swell_and_drain() {
    let (mut trial, mut rng) = (Trial::new(0), fastrand::Rng::with_seed(0));
    for step in 0..24_000 {
        let (id, side) = (rng.u64(..900), trial.generator.side());
        let price = rng.u64(1..1_000) + if side == Side::Sell { 1_000 } else { 0 };
        let is_swelling = step / 3_000 % 2 == 0;
        trial.apply(match rng.u8(..100) {
            0 => Command::Submit(Order::market(id, side, rng.u64(1..40)).with(Default::default())),
            draw if (draw < 92) == is_swelling => {
                Command::Submit(Order::limit(id, side, price, 1).with(Default::default()))
            }
            _ => Command::Cancel(id),
        });
        if step % 100 == 0 {
            trial.audit();
        }
    }
}
