//! Any bytes, as one connection's frames: no panic, and a book that stays in order.
//!
//! The first line names the venue. Each later one is a frame, or after `REST ` a snapshot.
#![no_main]

use crossbook_core::decimal::Fixed;
use crossbook_core::venues::{Decoder, Message, Record, Side, Tracker};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|&byte| byte == b'\n');
    let venue = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let Some(mut decoder) = Decoder::new(&venue, "wss://venue/ws/ethbtc@depth5") else {
        let (mut record, mut rest) = (Record::default(), input);
        while record.read(&mut rest) == Ok(true) {}
        return;
    };
    let mut tracker = Tracker::default();
    tracker.guarded_depth = input.len().is_multiple_of(2).then_some(2);
    let mut now_ns = 0;
    for line in lines {
        // An empty line is a long pause.
        now_ns += if line.is_empty() { 300_000_000_000 } else { 1_000_000_000 };
        if let Some(body) = line.strip_prefix(b"REST ") {
            let _ = decoder.snapshot(body, Some(4)).map(|book| tracker.restore(&book, now_ns));
        } else {
            let _ = decoder.decode(line, |message| {
                if let Message::Book(_, update) = message {
                    tracker.apply(&update, now_ns);
                }
            });
        }
        tracker.check(now_ns);
        tracker.runs_short();
        audit(&tracker);
    }
});

fn audit(tracker: &Tracker) {
    for side in [Side::Bid, Side::Ask] {
        let ladder = tracker.book.side(side);
        assert_eq!(ladder.iter().count(), ladder.len());
        assert!(ladder.iter().is_sorted_by(|a, b| side.rank(a.price) < side.rank(b.price)));
        assert!(ladder.iter().all(|level| level.size > Fixed::ZERO));
        if let Some(best) = ladder.best() {
            assert_eq!(best.price.to_string().parse(), Ok(best.price));
        }
    }
}
