//! Many pairs and users behind one sequence of events.
//!
//! [`Exchange::apply`] turns a batch of [`Request`]s into a [`Record`], which the caller stores.
//! A snapshot and the records after it give the same state again, through [`Exchange::replay`].

mod batch;
mod command;
mod damage;
mod entries;
mod event;
mod frames;
mod id;
mod index;
mod ledger;
mod log;
mod market;
mod order;
mod pairs;
mod prefetch;
mod reason;
mod receipts;
mod record;
mod shelves;
mod snapshot;
mod state;
mod trading;

pub use batch::{Batch, Outcome, Panicked};
pub use command::{
    Amend, Command, NewPair, PairChange, PairRef, Place, PlaceTerms, Request, Source,
};
pub use damage::Damaged;
pub use entries::Entry;
pub use event::{Event, EventView, Kind, PairStatus, Trade};
pub use id::Id;
pub use index::{Index, IndexRow, Key};
pub use market::{Market, asset_name};
pub use order::{Name, Order, OrderView, Stage, Terms};
pub use reason::{Amount, Reason};
pub use receipts::RECEIPT_LIFE_NS;
pub use record::{Record, StreamCursor};
pub use snapshot::Frozen;
pub use state::{Exchange, Pair};
