//! The input, with a right checksum so that it gets past the first check, as a record, a snapshot
//! and one book's snapshot.
#![no_main]

use crossbook_core::exchange::{Exchange, Record};
use crossbook_core::matching::Book;
use crossbook_core::wire::resp::Arguments;
use crossbook_core::wire::{classic, v1};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let sealed = [input, &crc32fast::hash(input).to_le_bytes()].concat();
    let _ = Book::restore(&sealed);
    if let Ok(mut exchange) = Exchange::restore(&sealed) {
        for pair in exchange.pairs() {
            v1::pair(&exchange, pair);
            v1::depth(&exchange, pair, 10);
        }
        exchange.freeze().encode();
    }
    if let Ok(record) = Record::decode(sealed) {
        let mut out = Arguments::with_capacity(0);
        classic::messages(&record, 0, u64::MAX, &mut out);
        v1::Writer::new(&record).stream_entries(0, u64::MAX, &mut out);
        v1::answer(&record, &record.entries(0).collect::<Vec<_>>());
        v1::closed_order(&record, record.last_sequence());
        let _ = Exchange::new(record.origin()).replay(&record);
    }
});
