use ethnum::U256;

use super::*;
use crate::decimal::Fixed;
use crate::venues::{Level, Side, VenueBook};

const LARGEST: &str = "99999999999999999999.999999999999999999";

fn number(text: &str) -> Fixed {
    text.parse().unwrap()
}

/// From text such as `"101x2 102x0.5"`.
fn book(bids: &str, asks: &str) -> VenueBook {
    let levels = |text: &str| -> Vec<_> {
        let pairs = text.split_whitespace().map(|pair| pair.split_once('x').unwrap());
        pairs.map(|(price, size)| Level { price: number(price), size: number(size) }).collect()
    };
    let mut book = VenueBook::default();
    book.replace(&levels(bids), &levels(asks));
    book
}

fn consolidate(books: &[VenueBook], depth: usize, grouping: Option<&str>) -> Top {
    let mut consolidator = Consolidator::new(Shape { depth, grouping: grouping.map(number) });
    consolidator.refresh(books.iter());
    consolidator.top().clone()
}

fn show(top: &Top, side: Side) -> String {
    let row = |row: &Row| format!("{}:{}x{}", row.source, row.price, row.size);
    top.rows(side).iter().map(row).collect::<Vec<_>>().join(" ")
}

fn complete(top: &Top) -> Vec<bool> {
    top.statuses().iter().map(|status| status.complete).collect()
}

#[test]
fn ties_go_to_the_larger_size_and_then_the_earlier_book() {
    let books = [book("9x1 8x1", "10x1"), book("9x2 8x1", "10x1"), book("8x1", "10x3 11x1")];
    let top = consolidate(&books, 4, None);
    assert_eq!(show(&top, Side::Bid), "1:9x2 0:9x1 0:8x1 1:8x1");
    assert_eq!(show(&top, Side::Ask), "2:10x3 0:10x1 1:10x1 2:11x1");
}

#[test]
fn grouping_rounds_outwards_and_keeps_the_true_spread() {
    let books = [book("9.9x1 9x2 8.5x1 7x1", "10x1 10.1x2 11x3"), book("8.1x5", "10.5x1 12x1")];
    let top = consolidate(&books, 2, Some("1"));
    assert_eq!(show(&top, Side::Bid), "0:9x3 1:8x5 0:8x1");
    assert_eq!(show(&top, Side::Ask), "0:10x1 0:11x5 1:11x1");
    assert_eq!(top.spread(), Some(number("0.1")));
}

#[test]
fn a_grouped_size_too_large_to_hold_takes_two_rows() {
    let top = consolidate(&[book(&format!("1.5x{LARGEST} 1x{LARGEST}"), "")], 2, Some("1"));
    assert_eq!(show(&top, Side::Bid), format!("0:1x{LARGEST} 0:1x{LARGEST}"));
}

#[test]
fn a_book_is_incomplete_where_the_rows_pass_its_horizon() {
    let mut books = [book("9x1 8x1 7x1", ""), book("6x1 5x1", "")];
    books[0].cut(2);
    assert_eq!(complete(&consolidate(&books, 2, None)), [true, true]);
    assert_eq!(complete(&consolidate(&books, 3, None)), [false, true]);
    assert_eq!(complete(&consolidate(&books[..1], 3, None)), [false]);
    assert_eq!(complete(&consolidate(&books, 1, Some("5"))), [false, true]);
}

#[test]
fn only_rows_and_states_count_as_a_change() {
    let mut books = [book("9x1 8x1", "10x1"), book("7x1", "12x1")];
    let mut consolidator = Consolidator::new(Shape { depth: 1, grouping: None });
    assert!(consolidator.refresh(books.iter()));
    books[0].update(&[Level { price: number("8"), size: number("5") }], &[]);
    books[0].stamp(Some(1), 2);
    assert!(!consolidator.refresh(books.iter()));
    books[1].invalidate("gap".into());
    assert!(consolidator.refresh(books.iter()));
    books[0].invalidate("gap".into());
    assert!(consolidator.refresh(books.iter()));
    assert_eq!(consolidator.top().spread(), None);
    assert_eq!(show(consolidator.top(), Side::Bid), "");
}

#[test]
fn a_route_that_passes_a_horizon_says_so() {
    let (mut shallow, deep) = (book("", "10x1 11x1"), book("", "10x1 12x9"));
    shallow.cut(1);
    let too_shallow = |quantity| {
        let books = [(&shallow, Fixed::ZERO), (&deep, Fixed::ZERO)];
        let (legs, _) = route(&books, Side::Ask, Amount::Quantity(number(quantity)));
        [legs[0].too_shallow, legs[1].too_shallow]
    };
    assert_eq!(too_shallow("2"), [false, false]);
    assert_eq!(too_shallow("3"), [true, false]);
    assert_eq!(too_shallow("99"), [true, false]);
}

#[test]
fn the_most_extreme_numbers_do_not_overflow_a_route() {
    let levels = format!("{LARGEST}x{LARGEST} 1e-18x{LARGEST} 0x{LARGEST}");
    let book = book(&levels, &levels);
    for fee in ["0", "0.999999999999999999"].map(number) {
        for side in [Side::Bid, Side::Ask] {
            for amount in [Amount::Quantity(number(LARGEST)), Amount::Total(number(LARGEST))] {
                let (legs, filled) = route(&[(&book, fee), (&book, fee)], side, amount);
                assert!(filled && legs[0].quantity > U256::ZERO, "{side:?} {amount:?} {fee}");
            }
        }
    }
}
