//! What can be wrong with a record or a snapshot.

use crate::stored::Unreadable;

/// Stored data that cannot be trusted. It is never skipped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its message")]
pub enum Damaged {
    #[error("its checksum does not match")]
    Checksum,
    #[error("it has format {0}, which needs a newer release of crossbook")]
    Format(u8),
    #[error("it was matched under rules {0}, which need a newer release of crossbook")]
    Rules(u8),
    #[error("its contents make no sense")]
    Contents,
    #[error("it does not follow the record before it")]
    OutOfPlace,
    #[error("its commands do not give its events")]
    Diverged,
    #[error(transparent)]
    Book(#[from] crate::matching::SnapshotError),
}

impl From<Unreadable> for Damaged {
    fn from(fault: Unreadable) -> Self {
        match fault {
            Unreadable::Checksum => Self::Checksum,
            Unreadable::Format(version) => Self::Format(version),
            Unreadable::Contents => Self::Contents,
        }
    }
}
