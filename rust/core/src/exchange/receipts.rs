//! Running each id once. A receipt is a record of just one request, which can answer it again.

use std::sync::Arc;

use hashbrown::HashMap;
use sha2::{Digest, Sha256};

use super::{Command, IndexRow, Record, Request};

/// For how long a repeated id gets its first answer: 24 hours.
pub const RECEIPT_LIFE_NS: u64 = 24 * 3600 * 1_000_000_000;

pub(super) type ReceiptKey = [u8; 16];

#[derive(Debug, Default)]
pub(super) struct Receipts(HashMap<ReceiptKey, Arc<Record>>);

impl Receipts {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, key: &ReceiptKey, now_ns: u64) -> Option<&Arc<Record>> {
        self.0.get(key).filter(|it| now_ns.saturating_sub(it.time_ns()) <= RECEIPT_LIFE_NS)
    }

    pub fn insert(&mut self, key: ReceiptKey, receipt: Record) {
        self.0.insert(key, Arc::new(receipt));
    }

    pub fn take(&mut self) -> Vec<IndexRow> {
        self.0.drain().map(|(key, it)| (key.to_vec(), it.time_ns(), it.data().to_vec())).collect()
    }
}

impl FromIterator<Record> for Receipts {
    fn from_iter<I: IntoIterator<Item = Record>>(receipts: I) -> Self {
        let keyed = receipts.into_iter().filter_map(|receipt| {
            let request = receipt.requests().next()?;
            Some((receipt_key(&request)?, Arc::new(receipt)))
        });
        Self(keyed.collect())
    }
}

/// Where the receipt of a request is kept, if it has an id. Each user has ids of their own, and a
/// request that is only turned away leaves its id free.
#[inline]
pub(super) fn receipt_key(request: &Request) -> Option<ReceiptKey> {
    let tag = request.tag.as_deref()?;
    if let Command::Refuse { .. } | Command::Repeat { .. } = request.command {
        return None;
    }
    let user = request.user.as_deref().unwrap_or_default();
    let digest = Sha256::new_with_prefix([u8::from(request.command.is_order())])
        .chain_update((user.len() as u64).to_le_bytes())
        .chain_update(user)
        .chain_update(tag)
        .finalize();
    digest.first_chunk().copied()
}
