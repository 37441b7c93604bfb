//! Seeded random commands through the whole exchange, checked against what its own JSON says.

use std::collections::BTreeMap;
use std::str::FromStr;

use bigdecimal::{BigDecimal, Zero};
use crossbook_core::exchange::{Batch, Damaged, Exchange, Id, Record, Request};
use crossbook_core::wire::v1;
use fastrand::Rng;
use serde_json::{Value, json};

const ORIGIN: u64 = 0x0123_4567_89ab_4def;
const USERS: [&str; 3] = ["ann", "bob", "cy"];
const PAIRS: [&str; 2] = ["BTC-USD", "ETH-BTC"];
const SECOND_NS: u64 = 1_000_000_000;

fn request(command: &Value) -> Request {
    v1::command(command.to_string().as_bytes(), None).unwrap()
}

fn with_pairs() -> (Exchange, Record) {
    let pairs = [("btc", "usd", "0.5", "0.001"), ("eth", "btc", "0.25", "10")];
    let add = pairs.map(|(base, quote, tick, lot)| {
        request(&json!({"action": "add_pair", "base": base, "quote": quote,
            "tick_size": tick, "lot_size": lot}))
    });
    let mut exchange = Exchange::new(ORIGIN);
    let record = apply(&mut exchange, add.to_vec(), 0).unwrap();
    (exchange, record)
}

/// The record as it comes back from storage.
fn apply(exchange: &mut Exchange, requests: Vec<Request>, now_ns: u64) -> Option<Record> {
    let outcome = exchange.apply(&mut Batch::from(requests), now_ns, Vec::new()).unwrap();
    outcome.record.map(|record| Record::decode(record.data().to_vec()).unwrap())
}

fn random_command(rng: &mut Rng, sequence: u64, second: u64) -> Value {
    let pick = |rng: &mut Rng, words: &[&'static str]| words[rng.usize(..words.len())];
    let price = |rng: &mut Rng| format!("{}", f64::from(rng.u32(190..210)) / 2.0);
    let quantity = |rng: &mut Rng| format!("{}0", rng.u32(1..12));
    let recent = Id::order(ORIGIN, sequence.saturating_sub(rng.u64(..40))).text();
    let (recent, pair) = (str::from_utf8(&recent).unwrap(), pick(rng, &PAIRS));
    let mut command = match rng.u32(..100) {
        0..15 => json!({"action": "cancel", "order_id": recent}),
        15..30 => json!({"action": "amend", "order_id": recent, "quantity": quantity(rng),
            "price": rng.bool().then(|| price(rng))}),
        30 => json!({"action": "cancel_all", "user_id": pick(rng, &USERS), "side": "buy"}),
        31..34 => json!({"action": "update_pair", "pair": pair, "state":
            pick(rng, &["open", "open", "open", "open", "auction", "halted", "cancel_only"])}),
        kind => json!({"action": "place", "pair": pair, "user_id": pick(rng, &USERS),
            "type": if kind < 50 { "market" } else { "limit" },
            "price": (kind >= 50).then(|| price(rng)),
            "side": pick(rng, &["buy", "sell"]), "quantity": quantity(rng)}),
    };
    if command["action"] == "place" {
        let expiry = jiff::Timestamp::from_second((second + rng.u64(..9)) as i64).unwrap();
        for (option, value) in [
            ("time_in_force", pick(rng, &["ioc", "fok"]).to_owned()),
            ("self_trade", pick(rng, &["allow", "cancel_maker", "cancel_both"]).to_owned()),
            ("client_order_id", rng.u32(..500).to_string()),
            ("display_quantity", "20".to_owned()),
            ("expires_at", expiry.to_string()),
            ("stop_price", price(rng)),
            ("worst_price", price(rng)),
            ("spend_cap", format!("{}000", rng.u32(1..9))),
        ] {
            if rng.u32(..8) == 0 {
                command[option] = value.into();
            }
        }
    }
    command
}

/// What a settlement service would work out from the events.
#[derive(Default)]
struct Settlement {
    /// By order: the user, the asset and what is reserved.
    open: BTreeMap<String, (String, String, BigDecimal)>,
    kinds: BTreeMap<String, usize>,
}

impl Settlement {
    fn take(&mut self, event: &Value) {
        let kind = text(&event["event"]);
        *self.kinds.entry(kind.clone()).or_default() += 1;
        if kind == "order_accepted" {
            let account = (text(&event["user_id"]), text(&event["reserved"]["asset"]), 0.into());
            assert!(self.open.insert(text(&event["order_id"]), account).is_none());
        }
        for party in [event, &event["buyer"], &event["seller"]] {
            for (name, sign) in [("reserved", 1), ("released", -1)] {
                if !party[name].is_null() {
                    let (.., reserved) = self.open.get_mut(&text(&party["order_id"])).unwrap();
                    *reserved += decimal(&party[name]["amount"]) * sign;
                    assert!(*reserved >= BigDecimal::zero(), "{event}");
                }
            }
        }
        if kind == "trade" {
            let (amount, released) = (&event["amount"], &event["buyer"]["released"]["amount"]);
            assert_eq!(decimal(amount), decimal(&event["price"]) * decimal(&event["quantity"]));
            assert!(decimal(released).is_zero() || decimal(released) >= decimal(amount));
        }
        if kind == "order_closed" {
            assert!(self.open.remove(&text(&event["order_id"])).unwrap().2.is_zero(), "{event}");
        }
    }

    fn sums(&self, user: &str) -> BTreeMap<&str, BigDecimal> {
        let mut sums = BTreeMap::<_, BigDecimal>::new();
        for (_, asset, reserved) in self.open.values().filter(|(owner, ..)| owner == user) {
            *sums.entry(asset.as_str()).or_default() += reserved;
        }
        sums
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn decimal(value: &Value) -> BigDecimal {
    BigDecimal::from_str(&text(value)).unwrap()
}

fn parse(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap()
}

/// A book kept from deltas, as a WebSocket client keeps it.
type Levels = BTreeMap<(&'static str, String), String>;

fn merge(levels: &mut Levels, book: &[u8]) {
    let book = parse(book);
    for side in ["bids", "asks"] {
        for level in book[side].as_array().unwrap() {
            levels.insert((side, text(&level[0])), text(&level[1]));
        }
    }
    levels.retain(|_, size| !BigDecimal::from_str(size).unwrap().is_zero());
}

fn paged_open_orders(exchange: &Exchange, user: &str) -> Vec<Id> {
    let (mut ids, mut after) = (Vec::new(), 0);
    while let page @ [.., last] = &exchange.open_orders(user, None, after, 3)[..] {
        ids.extend(page.iter().map(|order| Id::order(ORIGIN, order.number)));
        after = last.number;
    }
    ids
}

fn run(seed: u64) -> BTreeMap<String, usize> {
    let mut rng = Rng::with_seed(seed);
    let (mut exchange, first) = with_pairs();
    let mut follower = Exchange::new(ORIGIN);
    follower.replay(&first).unwrap();
    let (mut settlement, mut levels) = (Settlement::default(), Levels::new());
    for second in 1..200 {
        let sequence = exchange.sequence();
        let batch =
            (0..rng.usize(..5)).map(|_| request(&random_command(&mut rng, sequence, second)));
        let Some(record) = apply(&mut exchange, batch.collect(), second * SECOND_NS) else {
            continue;
        };
        let writer = v1::Writer::new(&record);
        record.entries(0).for_each(|entry| settlement.take(&parse(&writer.event(&entry))));

        assert_eq!(exchange.open_order_count(), settlement.open.len(), "seed {seed}");
        for user in USERS {
            assert_eq!(exchange.open_sums(user), settlement.sums(user), "seed {seed}");
            let theirs = settlement.open.iter().filter(|(_, (owner, ..))| owner == user);
            let expected: Vec<_> =
                theirs.map(|(id, _)| Id::parse(id.as_bytes()).unwrap()).collect();
            assert_eq!(paged_open_orders(&exchange, user), expected, "seed {seed}");
        }
        let (pair, mut whole) = (&exchange.pairs()[0], Levels::new());
        v1::level_changes(&exchange, pair, &record).inspect(|delta| merge(&mut levels, delta));
        merge(&mut whole, &v1::depth(&exchange, pair, usize::MAX));
        assert_eq!(levels, whole, "seed {seed}");

        assert_eq!(follower.replay(&record), Ok(()), "seed {seed}");
        if rng.u32(..10) == 0 {
            follower = Exchange::restore(&follower.freeze().encode()).unwrap();
        }
    }
    assert!(follower.freeze().encode() == exchange.freeze().encode(), "seed {seed}");
    settlement.kinds
}

#[test]
fn events_account_for_all_funds_and_a_restored_replay_gives_them_again() {
    let kinds: BTreeMap<_, _> = (0..40).flat_map(run).collect();
    for kind in ["trade", "order_triggered", "order_amended", "command_rejected"] {
        assert!(kinds.contains_key(kind), "no {kind} was tried");
    }
}

#[test]
fn a_frozen_state_stays_as_it_was_while_matching_goes_on() {
    let (mut exchange, _) = with_pairs();
    let mut rng = Rng::with_seed(1);
    let mut trade = |exchange: &mut Exchange| {
        let batch = (0..200).map(|_| request(&random_command(&mut rng, 0, 0))).collect();
        apply(exchange, batch, 1);
    };
    trade(&mut exchange);
    let frozen = exchange.freeze();
    let before = frozen.encode();
    trade(&mut exchange);
    assert_eq!(frozen.encode(), before);
    assert_ne!(exchange.freeze().encode(), before);
}

#[test]
fn a_long_record_reads_the_same_from_any_sequence() {
    let (mut exchange, _) = with_pairs();
    let bid = json!({"action": "place", "pair": "BTC-USD", "user_id": "ann", "side": "buy",
        "price": "1", "quantity": "1"});
    let cancel = |id| json!({"action": "cancel_all", "user_id": "ann", "request_id": id});
    let commands =
        [vec![bid.clone(); 400], vec![cancel("first")], vec![bid; 20], vec![cancel("second")]];
    let record = apply(&mut exchange, commands.concat().iter().map(request).collect(), 1).unwrap();
    let writer = v1::Writer::new(&record);
    let all: Vec<_> = record.entries(0).map(|entry| writer.event(&entry)).collect();
    assert_eq!(all.len(), 3 * 420 + 2);

    for (sequence, event) in (record.first_sequence()..).zip(&all) {
        assert_eq!(writer.event(&record.entry(sequence).unwrap()), *event);
        assert_eq!(record.entries(sequence).count() as u64, record.last_sequence() - sequence);
    }
    for outside in [0, record.first_sequence() - 1, record.last_sequence() + 1, u64::MAX] {
        assert!(record.entry(outside).is_none());
    }
}

#[test]
fn any_changed_or_missing_byte_is_found() {
    let (mut exchange, record) = with_pairs();
    type Opens = fn(&[u8]) -> bool;
    let opens: [(Vec<u8>, Opens); 2] = [
        (record.data().to_vec(), |data| Record::decode(data.to_vec()).is_ok()),
        (exchange.freeze().encode(), |data| Exchange::restore(data).is_ok()),
    ];
    for (data, opens) in opens {
        assert!(opens(&data));
        for at in 0..data.len() {
            let mut changed = data.clone();
            changed[at] ^= 1;
            assert!(!opens(&changed) && !opens(&data[..at]), "at byte {at}");
        }
    }
}

#[test]
fn a_record_from_another_history_is_out_of_place() {
    let cancel_all = |user| vec![request(&json!({"action": "cancel_all", "user_id": user}))];
    let [(mut ours, _), (mut fork, _)] = [with_pairs(), with_pairs()];
    apply(&mut ours, cancel_all("ann"), 1);
    apply(&mut fork, cancel_all("bob"), 1);
    let next = apply(&mut fork, cancel_all("cy"), 2).unwrap();
    assert_eq!(ours.replay(&next), Err(Damaged::OutOfPlace));
}
