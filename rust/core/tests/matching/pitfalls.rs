//! Faults that other matching engines have had. Expected values here owe nothing to the reference.

use crossbook_core::matching::CloseReason::{self, Cancelled, Filled, Killed, Unfilled};
use crossbook_core::matching::Side::{Buy, Sell};
use crossbook_core::matching::TimeInForce::{Fok, Ioc};
use crossbook_core::matching::{
    AMOUNT_MAX, Book, Event, Options, Order, Refusal, SelfTrade, Side, TimeInForce,
};

use crate::commands::Command::{self, Amend, Cancel, Submit};

const NONE: Options = Options::NONE;

fn limit(id: u64, side: Side, price: u64, quantity: u64, options: Options) -> Command {
    Submit(Order::limit(id, side, price, quantity).with(options))
}

fn market(id: u64, side: Side, quantity: u64, options: Options) -> Command {
    Submit(Order::market(id, side, quantity).with(options))
}

fn buy_now(id: u64, quantity: u64, time_in_force: TimeInForce, options: Options) -> Command {
    Submit(Order { time_in_force, ..Order::limit(id, Buy, 100, quantity).with(options) })
}

fn owned(self_trade: SelfTrade) -> Options {
    Options { owner: Some(7), self_trade, ..NONE }
}

fn stop(price: u64) -> Options {
    Options { stop_price: Some(price), ..NONE }
}

fn book_after(commands: impl IntoIterator<Item = Command>) -> Book {
    let mut book = Book::new();
    commands.into_iter().for_each(|command| _ = command.apply(&mut book).unwrap());
    book
}

/// The makers and lots of a command's fills, and its last close.
fn outcome(book: &mut Book, command: Command) -> (Vec<(u64, u64)>, Option<CloseReason>) {
    let (mut fills, mut closed) = (Vec::new(), None);
    for event in command.apply(book).unwrap() {
        match event {
            Event::Fill(fill) => fills.push((fill.maker_id, fill.quantity)),
            Event::Closed { reason, .. } => closed = Some(reason),
            _ => {}
        }
    }
    (fills, closed)
}

#[test]
fn a_partly_filled_maker_keeps_its_place() {
    let makers = [limit(1, Sell, 100, 5, NONE), limit(2, Sell, 100, 5, NONE)];
    let book = &mut book_after(makers.into_iter().chain([market(3, Buy, 2, NONE)]));
    assert_eq!(outcome(book, market(4, Buy, 4, NONE)), (vec![(1, 3), (2, 1)], Some(Filled)));
}

#[test]
fn fill_or_kill_does_not_count_the_takers_own_orders() {
    for &mode in &SelfTrade::ALL[1..] {
        let book =
            &mut book_after([limit(1, Sell, 100, 5, NONE), limit(2, Sell, 100, 5, owned(mode))]);
        let before = book.snapshot();
        assert_eq!(outcome(book, buy_now(3, 6, Fok, owned(mode))), (vec![], Some(Killed)));
        assert_eq!(book.snapshot(), before);
    }
}

#[test]
fn fill_or_kill_counts_hidden_lots_unless_its_own_order_is_in_their_way() {
    let book = &mut book_after([limit(1, Sell, 100, 5, Options { display: Some(2), ..NONE })]);
    let all = vec![(1, 2), (1, 2), (1, 1)];
    assert_eq!(outcome(&mut book.clone(), buy_now(3, 5, Fok, NONE)), (all, Some(Filled)));

    let own = owned(SelfTrade::CancelTaker);
    limit(2, Sell, 100, 1, own).apply(book).unwrap();
    assert_eq!(outcome(book, buy_now(3, 3, Fok, own)), (vec![], Some(Killed)));
}

#[test]
fn no_remainder_rests_after_ioc_or_self_trade_prevention() {
    let own = owned(SelfTrade::CancelTaker);
    let book = &mut book_after([limit(1, Sell, 100, 2, NONE)]);
    assert_eq!(outcome(book, buy_now(2, 5, Ioc, NONE)), (vec![(1, 2)], Some(Unfilled)));
    limit(3, Sell, 100, 2, own).apply(book).unwrap();
    assert_eq!(outcome(book, limit(4, Buy, 100, 5, own)), (vec![], Some(CloseReason::SelfTrade)));
    assert_eq!(book.best(Buy), None);
}

#[test]
fn a_stop_triggers_at_its_price_or_beyond_and_can_be_cancelled_until_then() {
    for (side, trade, triggers) in [
        (Buy, 99, false),
        (Buy, 100, true),
        (Buy, 101, true),
        (Sell, 101, false),
        (Sell, 100, true),
        (Sell, 99, true),
    ] {
        let book = &mut book_after([market(1, side, 1, stop(100)), limit(2, Sell, trade, 1, NONE)]);
        let events = market(3, Buy, 1, NONE).apply(book).unwrap();
        assert_eq!(events.contains(&Event::Triggered { id: 1 }), triggers, "{side:?} {trade}");
        assert_eq!(Cancel(1).apply(book).is_ok(), !triggers);
    }
}

#[test]
fn an_order_that_does_not_trade_triggers_no_stop() {
    let book = &mut book_after([market(1, Sell, 1, stop(AMOUNT_MAX)), market(2, Buy, 1, stop(1))]);
    assert_eq!(outcome(book, buy_now(3, 1, Ioc, NONE)), (vec![], Some(Unfilled)));
    assert_eq!(book.len(), 2);
}

#[test]
fn a_long_cascade_of_stops_needs_no_deep_stack() {
    const STOPS: u64 = 100_000;
    let rung = |at| [limit(at, Sell, at, 1, NONE), market(STOPS + at, Buy, 1, stop(at))];
    let book = &mut book_after((1..=STOPS).flat_map(rung));
    assert_eq!(outcome(book, market(0, Buy, 1, NONE)).0.len(), STOPS as usize);
    assert!(book.is_empty());
}

#[test]
fn an_amended_order_is_still_found_by_its_id() {
    let moved = Amend { id: 1, price: Some(101), quantity: Some(9) };
    let book = &mut book_after([limit(1, Sell, 100, 5, NONE), moved]);
    assert_eq!(limit(1, Sell, 100, 5, NONE).apply(book), Err(Refusal::DuplicateId));
    assert_eq!(
        Cancel(1).apply(book),
        Ok(vec![Event::Closed { id: 1, reason: Cancelled, left: 9 }])
    );
    assert_eq!(book.best(Sell), None);
}

#[test]
fn matching_goes_on_past_a_cancel_in_a_partly_consumed_level() {
    let makers = (1..=3).map(|id| limit(id, Sell, 100, 5, NONE));
    let book = &mut book_after(makers.chain([market(4, Buy, 2, NONE), Cancel(2)]));
    assert_eq!(outcome(book, market(5, Buy, 9, NONE)), (vec![(1, 3), (3, 5)], Some(Unfilled)));
}

#[test]
fn cancelling_a_filled_order_is_refused() {
    let book = &mut book_after([limit(1, Sell, 100, 5, NONE), market(2, Buy, 5, NONE)]);
    assert_eq!(Cancel(1).apply(book), Err(Refusal::UnknownOrder));
}

#[test]
fn the_largest_amounts_do_not_overflow() {
    let book = &mut book_after((1..=5).map(|id| limit(id, Sell, AMOUNT_MAX, AMOUNT_MAX, NONE)));
    let max = u128::from(AMOUNT_MAX);
    assert_eq!(book.visible_at(Sell, AMOUNT_MAX), 5 * max);
    assert_eq!(book.cost_to_fill(Buy, u64::MAX).cost, u128::from(u64::MAX) * max);
    let capped = market(6, Buy, AMOUNT_MAX, Options { spend_cap: Some(max * max - 1), ..NONE });
    assert_eq!(outcome(book, capped), (vec![(1, AMOUNT_MAX - 1)], Some(CloseReason::SpendCap)));
}

#[test]
fn an_iceberg_has_at_most_ten_thousand_slices() {
    let iceberg = |lots| limit(1, Sell, 100, lots, Options { display: Some(3), ..NONE });
    assert_eq!(iceberg(30_001).apply(&mut Book::new()), Err(Refusal::TooManySlices));
    assert!(iceberg(30_000).apply(&mut Book::new()).is_ok());
}

#[test]
fn recovery_remembers_the_last_trade() {
    let book = book_after([limit(1, Sell, 100, 5, NONE), market(2, Buy, 5, NONE)]);
    let book = &mut Book::restore(&book.snapshot()).unwrap();
    assert_eq!(market(3, Buy, 1, stop(100)).apply(book), Err(Refusal::StopAlreadyReached));
}
