//! Running requests, a batch at a time: for the first time, or again from the journal.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hashbrown::HashMap;

use super::index::{ReceiptKey, receipt_key};
use super::record::{Contents, Head, RULES_VERSION};
use super::{
    Command, Damaged, Entry, Event, Exchange, Reason, Record, Request, Source, StreamCursor,
};

/// For how long a repeated id gets its first answer: 24 hours.
pub const RECEIPT_LIFE_NS: u64 = 24 * 3600 * 1_000_000_000;

/// Requests that will share a record.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// In the order that they run.
    pub requests: Vec<Request>,
    /// The last of the command stream's entries that is among them.
    pub stream_cursor: Option<StreamCursor>,
}

impl Batch {
    /// Moves all of `other` to the end.
    pub fn absorb(&mut self, other: &mut Self) {
        if self.requests.is_empty() {
            std::mem::swap(&mut self.requests, &mut other.requests);
        }
        self.requests.append(&mut other.requests);
        self.stream_cursor = self.stream_cursor.max(other.stream_cursor.take());
    }

    /// The keys of the receipts that [`Exchange::apply`] needs from storage.
    pub fn receipt_keys(&self) -> impl Iterator<Item = ReceiptKey> {
        self.requests.iter().filter_map(receipt_key)
    }
}

impl From<Vec<Request>> for Batch {
    fn from(requests: Vec<Request>) -> Self {
        Self { requests, stream_cursor: None }
    }
}

/// What a batch did.
#[derive(Debug)]
pub struct Outcome {
    /// What to store. `None` if nothing happened.
    pub record: Option<Arc<Record>>,
    /// For each request of the batch.
    pub replies: Vec<Reply>,
}

/// Where the answer to a request is.
#[derive(Clone, Debug)]
pub enum Reply {
    /// At this position in the new record.
    Fresh(u32),
    /// In the receipt of its first run.
    Repeated(Arc<Record>),
}

/// The record that holds a request's events, and the request's position in it.
pub type Answer<'a> = (&'a Record, usize);

impl Outcome {
    /// The answer to the request at `position` in the batch.
    pub fn answer(&self, position: usize) -> Option<Answer<'_>> {
        Some(match self.replies.get(position)? {
            Reply::Fresh(position) => (self.record.as_ref()?, *position as usize),
            Reply::Repeated(receipt) => (receipt, 0),
        })
    }
}

/// A request broke an invariant. The exchange must be dropped, and rebuilt from the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a command met a fault in the engine")]
pub struct Panicked {
    /// Whether the batch now refuses the culprit, so that another try can succeed.
    pub set_aside: bool,
}

/// The requests that have run in the batch in hand.
#[derive(Default)]
struct Draft {
    requests: Vec<Request>,
    ends: Vec<u32>,
}

impl Exchange {
    /// Expires what is due, then runs and empties `batch`. A request whose id has a receipt, here
    /// or among `stored`, does not run again.
    pub fn apply(
        &mut self,
        batch: &mut Batch,
        now_ns: u64,
        stored: Vec<Record>,
    ) -> Result<Outcome, Panicked> {
        // A clock that steps back must not reorder the history.
        let recorded_ns = self.position.time_ns;
        self.position.time_ns = recorded_ns.max(now_ns);
        let stored = stored
            .into_iter()
            .filter_map(|it| Some((receipt_key(&it.contents.requests[0])?, Arc::new(it))))
            .collect();
        let mut run = Run { stored, ..Run::default() };
        self.events.reserve(2 * batch.requests.len());
        if catch_unwind(AssertUnwindSafe(|| self.run_all(&batch.requests, &mut run))).is_err() {
            let culprit = run.started.then(|| &mut batch.requests[run.replies.len()]);
            let set_aside = culprit.map(|it| *it = refusal(it, Reason::InternalError)).is_some();
            return Err(Panicked { set_aside });
        }

        let Batch { mut requests, stream_cursor } = std::mem::take(batch);
        for (position, stand_in) in run.stand_ins {
            requests[position] = stand_in;
        }
        let mut replies = run.replies.iter();
        requests.retain(|_| matches!(replies.next(), Some(Reply::Fresh(_))));
        if run.ends.len() > requests.len() {
            requests.insert(0, EXPIRE);
        }
        if requests.is_empty() {
            // The state holds nothing that the journal lacks, not even a time.
            self.position.time_ns = recorded_ns;
            return Ok(Outcome { record: None, replies: run.replies });
        }
        let record = self.seal(Draft { requests, ends: run.ends }, stream_cursor);
        Ok(Outcome { record: Some(Arc::new(record)), replies: run.replies })
    }

    /// Runs the next record of the journal, and checks that it gives the recorded events.
    /// After an error the exchange must be dropped.
    pub fn replay(&mut self, record: &Record) -> Result<(), Damaged> {
        let Contents { head, requests, ends, events, .. } = &record.contents;
        if head.rules != RULES_VERSION {
            return Err(Damaged::Rules(head.rules));
        }
        let place = (self.origin(), self.next_sequence(), self.checksum());
        if (head.origin, head.first_sequence, head.previous_checksum) != place {
            return Err(Damaged::OutOfPlace);
        }
        self.position.time_ns = head.time_ns;
        if self.is_expiry_due() != (requests[0].command == Command::Expire) {
            return Err(Damaged::Diverged);
        }
        let ran_alike = requests.iter().zip(ends).all(|(request, &end)| self.run(request) == end);
        if !ran_alike || self.events != *events {
            return Err(Damaged::Diverged);
        }
        self.events.clear();
        self.advance(record);
        Ok(())
    }

    fn is_expiry_due(&self) -> bool {
        self.next_expiry_ns().is_some_and(|due_ns| due_ns <= self.position.time_ns)
    }

    fn run_all(&mut self, requests: &[Request], run: &mut Run) {
        if self.is_expiry_due() {
            run.ends.push(self.run(&EXPIRE));
        }
        for (position, request) in requests.iter().enumerate() {
            run.started = true;
            let stand_in = match self.receipt(request, &run.stored) {
                None => None,
                Some(receipt) if receipt.contents.requests[0].command != request.command => {
                    Some(refusal(request, Reason::IdReused))
                }
                Some(receipt) if request.source == Source::Call => {
                    run.replies.push(Reply::Repeated(receipt));
                    continue;
                }
                Some(receipt) => {
                    let (first_sequence, is_order) =
                        (receipt.first_sequence(), request.command.is_order());
                    let command = Command::Repeat { first_sequence, is_order };
                    Some(Request { command, ..request.clone() })
                }
            };
            let end = self.run(stand_in.as_ref().unwrap_or(request));
            run.replies.push(Reply::Fresh(run.ends.len() as u32));
            run.ends.push(end);
            run.stand_ins.extend(stand_in.map(|stand_in| (position, stand_in)));
        }
    }

    /// Runs one request, and returns how many events the batch then has.
    fn run(&mut self, request: &Request) -> u32 {
        #[cfg(test)]
        assert_ne!(request.command, tests::POISON);
        let start = self.events.len();
        let result = match &request.command {
            Command::Place(place) => self.place(request, place),
            Command::Cancel(id) => self.cancel(request, *id),
            Command::Amend(amend) => self.amend(request, amend),
            Command::CancelAll { pair, side } => self.cancel_all(request, pair.as_ref(), *side),
            Command::AddPair(new) => self.add_pair(new),
            Command::ChangePair(change) => self.change_pair(&change.0, &change.1),
            Command::Expire => {
                self.expire();
                Ok(())
            }
            Command::Refuse { reason, .. } => Err(reason.clone()),
            Command::Repeat { first_sequence, .. } => {
                self.events.push(Event::Repeated(*first_sequence));
                Ok(())
            }
        };
        if let Err(reason) = result {
            self.events.push(Event::Rejected(reason));
        }
        if let Some(key) = remembered_as(request) {
            self.keep_receipt(key, request, start);
        }
        u32::try_from(self.events.len()).expect("a batch has fewer than 2^32 events")
    }

    fn receipt(&self, request: &Request, stored: &Receipts) -> Option<Arc<Record>> {
        let key = remembered_as(request)?;
        let receipt = self.index.receipts.get(&key).or_else(|| stored.get(&key))?;
        let age_ns = self.position.time_ns.saturating_sub(receipt.time_ns());
        (age_ns <= RECEIPT_LIFE_NS).then(|| receipt.clone())
    }

    fn keep_receipt(&mut self, key: ReceiptKey, request: &Request, mut start: usize) {
        if let Some(Event::CancelledAll(_)) = self.events.last() {
            // The count is the whole answer, and the closings could be millions.
            start = self.events.len() - 1;
        }
        let events = self.events[start..].to_vec();
        let head = Head { first_sequence: self.sequence() + 1 + start as u64, ..self.head(None) };
        let draft = Draft { requests: vec![request.clone()], ends: vec![events.len() as u32] };
        self.index.receipts.insert(key, Arc::new(self.record(head, draft, events)));
    }

    fn seal(&mut self, draft: Draft, stream_cursor: Option<StreamCursor>) -> Record {
        let events = std::mem::take(&mut self.events);
        let record = self.record(self.head(stream_cursor), draft, events);
        self.advance(&record);
        record
    }

    fn head(&self, stream_cursor: Option<StreamCursor>) -> Head {
        Head {
            rules: RULES_VERSION,
            origin: self.origin(),
            first_sequence: self.sequence() + 1,
            time_ns: self.position.time_ns,
            previous_checksum: self.checksum(),
            stream_cursor,
        }
    }

    fn record(&self, head: Head, Draft { requests, ends }: Draft, events: Vec<Event>) -> Record {
        let mut pairs: Vec<u32> = events.iter().filter_map(Event::pair).collect();
        pairs.dedup();
        pairs.sort_unstable();
        pairs.dedup();
        let markets = pairs.iter().map(|&pair| self.pairs[pair as usize].market.clone()).collect();
        Record::new(Contents { head, markets, requests, ends, events })
    }

    fn advance(&mut self, record: &Record) {
        for Entry { sequence, event, .. } in record.entries(0) {
            self.index.post(sequence, event);
        }
        self.position.sequence = record.last_sequence();
        self.position.checksum = record.checksum();
        if let Some(cursor) = record.contents.head.stream_cursor {
            self.position.stream_cursor = cursor;
        }
    }
}

type Receipts = HashMap<ReceiptKey, Arc<Record>>;

/// The progress of a first run. It leaves the batch whole, for a second try after a panic.
#[derive(Default)]
struct Run {
    stored: Receipts,
    /// Whether expiry is over, so that a panic is the fault of the next request.
    started: bool,
    replies: Vec<Reply>,
    ends: Vec<u32>,
    /// What the journal gets in place of the request at a position.
    stand_ins: Vec<(usize, Request)>,
}

const EXPIRE: Request =
    Request { command: Command::Expire, user: None, tag: None, source: Source::Call };

/// A request that never ran leaves its id free.
fn remembered_as(request: &Request) -> Option<ReceiptKey> {
    let stands_in = matches!(request.command, Command::Refuse { .. } | Command::Repeat { .. });
    if stands_in { None } else { receipt_key(request) }
}

fn refusal(request: &Request, reason: Reason) -> Request {
    let input =
        if reason == Reason::InternalError { format!("{request:?}") } else { String::new() };
    let is_order = request.command.is_order();
    Request {
        command: Command::Refuse { reason, input: input.into(), is_order },
        ..request.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::Side;

    /// No real command is known to panic, so in these tests this one does.
    pub const POISON: Command = Command::CancelAll { pair: None, side: Some(Side::Sell) };

    #[test]
    fn a_request_that_panics_is_set_aside_and_the_rest_run_on_a_rebuilt_exchange() {
        let harmless = Command::CancelAll { pair: None, side: None };
        let commands = [harmless.clone(), POISON, harmless];
        let mut batch =
            Batch::from(commands.map(|it| Request::anonymous(it, Source::Call)).to_vec());

        let failure = Exchange::new(7).apply(&mut batch, 1, Vec::new()).unwrap_err();
        assert_eq!(failure, Panicked { set_aside: true });

        let record = Exchange::new(7).apply(&mut batch, 1, Vec::new()).unwrap().record.unwrap();
        let refused = Event::Rejected(Reason::InternalError);
        assert_eq!(
            record.contents.events,
            [Event::CancelledAll(0), refused, Event::CancelledAll(0)]
        );
        assert_eq!(Exchange::new(7).replay(&record), Ok(()));
    }
}
