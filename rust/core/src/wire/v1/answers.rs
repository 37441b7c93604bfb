//! What the sender of a command is told. It follows from the command's events alone, so a repeat
//! gets the same bytes.

use super::Writer;
use super::views::{add_settings, order_object};
use crate::exchange::{Entry, Event, OrderView, Record};
use crate::wire::json::{Members, array, document, message, object, word};

/// The reason for which the command was refused, if it was, and the answer.
pub fn answer(record: &Record, entries: &[Entry]) -> (Option<&'static str>, Vec<u8>) {
    let (first, last) = (&entries[0], &entries[entries.len() - 1]);
    let answer = document(object(|it| {
        it.add("sequence", last.sequence);
        match (&first.event, &last.event) {
            (Event::Rejected(reason), _) => {
                let error = object(|it| {
                    it.add("reason", word(reason.code())).add("message", message(reason));
                });
                it.add("error", error);
            }
            (_, Event::CancelledAll(count)) => {
                it.add("cancelled", *count);
            }
            (Event::PairAdded(status) | Event::PairChanged(status), _) => {
                let market = record.market(status.pair);
                it.add("pair", object(|it| add_settings(it, record.origin(), market, status)));
            }
            (event, _) => {
                if let Some(order) = event.orders().next() {
                    add_order(it, record, order, entries);
                }
            }
        }
    }));
    (if let Event::Rejected(reason) = &first.event { Some(reason.code()) } else { None }, answer)
}

/// The order as the last of `entries` left it, and its trades among them.
fn add_order<'a>(
    it: &mut Members,
    record: &Record,
    mut order: &'a OrderView<'a>,
    entries: &'a [Entry<'a>],
) {
    let (mut closed, mut fills) = (None, Vec::new());
    for entry in entries {
        let Some(later) = entry.event.orders().find(|it| it.number == order.number) else {
            continue;
        };
        order = later;
        match &entry.event {
            Event::Trade(_) => fills.push(entry),
            Event::Closed(_, reason) => closed = Some(*reason),
            _ => {}
        }
    }
    let writer = Writer::new(record);
    it.add("order", order_object(record.origin(), record.market(order.pair), order, closed));
    it.add("fills", array(fills.into_iter().map(|entry| writer.value(entry))));
}
