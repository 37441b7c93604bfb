//! Restoring bytes that no book wrote.

use crossbook_core::matching::{Book, Options, Order, Side, SnapshotError};

use crate::audit::{check_not_crossed, check_queries};
use crate::commands::Generator;

fn sealed(body: &[u8]) -> Vec<u8> {
    [body, &crc32fast::hash(body).to_le_bytes()].concat()
}

fn body_of(book: &Book) -> Vec<u8> {
    book.snapshot().split_last_chunk::<4>().unwrap().0.to_vec()
}

fn busy_book(seed: u64) -> Book {
    let (mut book, mut generator) = (Book::new(), Generator::new(seed));
    for _ in 0..80 {
        _ = generator.next(&book).apply(&mut book);
    }
    book
}

#[test]
fn an_empty_cut_or_altered_snapshot_is_an_error() {
    let snapshot = busy_book(1).snapshot();
    for at in 0..snapshot.len() {
        let mut altered = snapshot.clone();
        altered[at] ^= 1;
        assert!(matches!(Book::restore(&altered), Err(SnapshotError::Damaged(_))));
        assert!(matches!(Book::restore(&snapshot[..at]), Err(SnapshotError::Damaged(_))));
    }
}

#[test]
fn a_later_format_is_named() {
    assert_eq!(Book::restore(&sealed(&[2])).err(), Some(SnapshotError::Version(2)));
}

#[test]
fn extra_bytes_are_an_error() {
    let body = [body_of(&Book::new()), vec![0]].concat();
    assert!(Book::restore(&sealed(&body)).is_err());
}

#[test]
fn a_plain_order_takes_a_few_bytes() {
    let mut book = Book::new();
    let empty = book.snapshot().len();
    let owned = Options { owner: Some(7), ..Options::NONE };
    book.submit(&Order::limit(1, Side::Buy, 100, 5).with(owned), &mut Vec::new()).unwrap();
    assert_eq!(book.snapshot().len() - empty, 8);
}

/// With its checksum made right again, an altered snapshot is an error or else a sound book.
#[test]
fn whatever_restores_is_a_sound_book() {
    let (mut rng, mut restored) = (fastrand::Rng::with_seed(0), 0);
    for seed in 0..60 {
        let (original, mut generator) = (body_of(&busy_book(seed)), Generator::new(seed));
        for at in (1..original.len()).take(300) {
            let mut body = original.clone();
            body[at] = rng.choice([0, 1, 2, body[at].wrapping_add(1), 127, 255]).unwrap();
            let Ok(mut book) = Book::restore(&sealed(&body)) else { continue };
            restored += 1;
            check_sound(&book, &mut generator);
            for _ in 0..20 {
                _ = generator.next(&book).apply(&mut book);
            }
            check_sound(&book, &mut generator);
        }
    }
    assert!(restored > 1_000, "only {restored} restored");
}

fn check_sound(book: &Book, generator: &mut Generator) {
    let orders: Vec<_> = book.orders().collect();
    check_not_crossed(book);
    check_queries(book, &orders, generator);
    assert!(book.rules().validate().is_ok() && book.last_price() != Some(0));
    assert!(book.next_expiry().is_none_or(|time| time > book.now()));
    for open in orders {
        let Order { id, side, quantity, options, .. } = open.order;
        assert_eq!(book.order(id), Some(open));
        assert_eq!(open.order.can_rest() || options.stop_price.is_some(), quantity > 0);
        assert!(open.visible <= quantity.min(options.display.unwrap_or(quantity)));
        if let Some((stop, last)) = options.stop_price.zip(book.last_price()) {
            assert!(if side == Side::Buy { stop > last } else { stop < last });
        }
    }
}
