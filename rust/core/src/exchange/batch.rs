//! Running requests, a batch at a time: for the first time, or again from the journal.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::prefetch::PREFETCH_REQUESTS;
use super::receipts::{ReceiptKey, Receipts, receipt_key};
use super::record::{Head, RULES_VERSION, Span};
use super::{
    Command, Damaged, Entry, Event, Exchange, Reason, Record, Request, Source, StreamCursor,
};

const EXPIRE: Request =
    Request { tag: None, user: None, source: Source::Call, command: Command::Expire };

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
    replies: Vec<Reply>,
}

/// Where the answer to a request is.
#[derive(Clone, Debug)]
enum Reply {
    Fresh(Span),
    /// In the receipt of its first run.
    Repeated(Arc<Record>),
}

impl Outcome {
    /// The events that answer the request at `position` in the batch, and their record.
    pub fn answer(&self, position: usize) -> Option<(&Record, Vec<Entry<'_>>)> {
        Some(match self.replies.get(position)? {
            Reply::Fresh(span) => self.record.as_deref().map(|it| (it, it.entries_in(span)))?,
            Reply::Repeated(receipt) => (receipt, receipt.entries(0).collect()),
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
        let stored = Receipts::from_iter(stored);
        let (mut replies, mut running) = (Vec::with_capacity(batch.requests.len()), None);
        let run_all = AssertUnwindSafe(|| {
            if self.is_expiry_due() {
                self.run(&EXPIRE);
            }
            for (position, request) in batch.requests.iter().enumerate() {
                if position.is_multiple_of(PREFETCH_REQUESTS) {
                    self.prefetch(&batch.requests[position..]);
                }
                running = Some(position);
                replies.push(self.run_once(request, &stored));
            }
        });
        if catch_unwind(run_all).is_err() {
            if let Some(culprit) = running.map(|position| &mut batch.requests[position]) {
                *culprit = culprit.refused(Reason::InternalError, format!("{culprit:?}"));
            }
            return Err(Panicked { set_aside: running.is_some() });
        }

        let stream_cursor = std::mem::take(batch).stream_cursor;
        if self.log.body.is_empty() {
            // The state holds nothing that the journal lacks, not even a time.
            self.position.time_ns = recorded_ns;
            return Ok(Outcome { record: None, replies });
        }
        let head = Head { stream_cursor, ..self.head(self.sequence() + 1) };
        let record = self.record(head, self.log.pairs.clone(), &self.log.body);
        self.advance(&record);
        Ok(Outcome { record: Some(Arc::new(record)), replies })
    }

    /// Runs the next record of the journal, and checks that it gives the recorded events.
    /// After an error the exchange must be dropped.
    pub fn replay(&mut self, record: &Record) -> Result<(), Damaged> {
        let head = record.head;
        if head.rules != RULES_VERSION {
            return Err(Damaged::Rules(head.rules));
        }
        let place = (self.origin(), self.sequence() + 1, self.checksum());
        if (head.origin, head.first_sequence, head.previous_checksum) != place {
            return Err(Damaged::OutOfPlace);
        }
        self.position.time_ns = head.time_ns;
        if self.is_expiry_due() {
            self.run(&EXPIRE);
        }
        for request in record.requests().filter(|it| !matches!(it.command, Command::Expire)) {
            self.run(&request);
        }
        if self.log.body != record.body() {
            return Err(Damaged::Diverged);
        }
        self.advance(record);
        Ok(())
    }

    fn is_expiry_due(&self) -> bool {
        self.next_expiry_ns().is_some_and(|due_ns| due_ns <= self.position.time_ns)
    }

    /// Runs a request unless its id has been seen.
    #[inline]
    fn run_once(&mut self, request: &Request, stored: &Receipts) -> Reply {
        let found = receipt_key(request).and_then(|key| {
            let find = |receipts: &Receipts| receipts.get(&key, self.position.time_ns).cloned();
            find(&self.log.index.receipts).or_else(|| find(stored))
        });
        let Some(receipt) = found else { return Reply::Fresh(self.run(request)) };
        let stand_in = if receipt.requests().any(|first| first.command != request.command) {
            request.refused(Reason::IdReused, String::new())
        } else if request.source == Source::Call {
            return Reply::Repeated(receipt);
        } else {
            let (first_sequence, is_order) = (receipt.first_sequence(), request.command.is_order());
            Request { command: Command::Repeat { first_sequence, is_order }, ..request.clone() }
        };
        Reply::Fresh(self.run(&stand_in))
    }

    fn run(&mut self, request: &Request) -> Span {
        #[cfg(test)]
        assert_ne!(request.command, tests::POISON);
        let (start, first_sequence) = (self.log.body.len(), self.log.next_sequence);
        self.log.add_request(request);
        let events_start = self.log.body.len();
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
                self.log.emit(Event::Repeated(*first_sequence));
                Ok(())
            }
        };
        if let Err(reason) = result {
            self.log.emit(Event::Rejected(reason));
        }
        let span = Span { bytes: start..self.log.body.len(), first_sequence };
        if let Some(key) = receipt_key(request) {
            self.keep_receipt(key, request, &span, events_start);
        }
        span
    }

    fn keep_receipt(&mut self, key: ReceiptKey, request: &Request, span: &Span, events: usize) {
        let log = &self.log;
        let receipt = if let Command::CancelAll { .. } = request.command {
            // The last event is the whole answer, and those before it could be millions.
            let frames = [&log.body[span.bytes.start..events], &log.body[log.last_frame..]];
            self.record(self.head(self.log.next_sequence - 1), Vec::new(), &frames.concat())
        } else {
            // Any other request keeps to one pair.
            let pair = Vec::from_iter(log.pairs.last().copied());
            self.record(self.head(span.first_sequence), pair, &log.body[span.bytes.clone()])
        };
        self.log.index.receipts.insert(key, receipt);
        self.log.receipt_count += 1;
    }

    /// For a record of the events from `first_sequence` to the latest.
    fn head(&self, first_sequence: u64) -> Head {
        Head {
            rules: RULES_VERSION,
            origin: self.origin(),
            first_sequence,
            event_count: (self.log.next_sequence - first_sequence) as u32,
            time_ns: self.position.time_ns,
            previous_checksum: self.checksum(),
            stream_cursor: None,
        }
    }

    fn record(&self, head: Head, mut pairs: Vec<u32>, body: &[u8]) -> Record {
        pairs.sort_unstable();
        pairs.dedup();
        let markets = pairs.iter().map(|&pair| self.pairs[pair as usize].market.clone());
        Record::new(head, markets.collect(), body)
    }

    fn advance(&mut self, record: &Record) {
        self.log.clear();
        self.position.sequence = record.last_sequence();
        self.position.checksum = record.checksum();
        if let Some(cursor) = record.head.stream_cursor {
            self.position.stream_cursor = cursor;
        }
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
        let requests = commands.map(|command| Request::anonymous(command, Source::Call));
        let mut batch = Batch::from(requests.to_vec());

        let failure = Exchange::new(7).apply(&mut batch, 1, Vec::new()).unwrap_err();
        assert_eq!(failure, Panicked { set_aside: true });

        let record = Exchange::new(7).apply(&mut batch, 1, Vec::new()).unwrap().record.unwrap();
        let events: Vec<_> = record.entries(0).map(|entry| entry.event).collect();
        let refused = Event::Rejected(Reason::InternalError);
        assert_eq!(events, [Event::CancelledAll(0), refused, Event::CancelledAll(0)]);
        assert_eq!(Exchange::new(7).replay(&record), Ok(()));
    }
}
