//! A consolidated book as part of a table's row.

use super::{Source, Top};
use crate::venues::{Side, State};

/// CSV cells: the live venues, the spread, whether the book is complete, and then the venue, price
/// and size of `depth` bids and of `depth` asks. Venues' names must need no quoting.
pub fn encode_cells(top: &Top, sources: &[Source], depth: usize) -> Vec<u8> {
    let mut out = Vec::with_capacity(64 * (depth + 1));
    let live = || sources.iter().zip(top.statuses()).filter(|(_, it)| it.state == State::Live);
    for (source, _) in live() {
        out.extend_from_slice(source.venue.as_bytes());
        out.push(b' ');
    }
    out.pop();
    out.push(b',');
    if let Some(spread) = top.spread() {
        spread.write(&mut out);
    }
    let complete = live().next().is_some() && live().all(|(_, status)| status.complete);
    out.extend_from_slice(if complete { b",true" } else { b",false" });
    for rows in [Side::Bid, Side::Ask].map(|side| top.rows(side)) {
        for row in rows.iter().take(depth) {
            out.push(b',');
            out.extend_from_slice(sources[row.source].venue.as_bytes());
            for number in [row.price, row.size] {
                out.push(b',');
                number.write(&mut out);
            }
        }
        out.extend(std::iter::repeat_n(b',', 3 * depth.saturating_sub(rows.len())));
    }
    out
}
