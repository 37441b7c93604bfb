//! Finding what keeps text from standing in JSON as it is, eight bytes at a time.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// How many bytes at the start are plain: ASCII, and no control character, quote or backslash.
#[inline(always)]
pub(super) fn plain_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(word) = text[length..].first_chunk() {
        if let marks @ 1.. = odd_bytes(u64::from_le_bytes(*word)) {
            return length + marks.trailing_zeros() as usize / 8;
        }
        length += word.len();
    }
    length + text[length..].iter().take_while(|&&byte| is_plain_byte(byte)).count()
}

/// Whether all of it is plain. The last word that is tested may overlap the one before it.
#[inline(always)]
pub(super) fn is_plain(text: &[u8]) -> bool {
    if let Some(last) = text.last_chunk() {
        text.as_chunks().0.iter().chain([last]).all(|&it| odd_bytes(u64::from_le_bytes(it)) == 0)
    } else if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
        let [first, last] = [first, last].map(|it| u64::from(u32::from_le_bytes(it)));
        odd_bytes(first << 32 | last) == 0
    } else {
        text.iter().all(|&byte| is_plain_byte(byte))
    }
}

#[inline(always)]
fn is_plain_byte(byte: u8) -> bool {
    matches!(byte, b' '..=0x7F) && byte != b'"' && byte != b'\\'
}

/// Sets the top bit of the first byte that is not plain, and perhaps of some behind it.
#[inline(always)]
fn odd_bytes(word: u64) -> u64 {
    let below = |word: u64, byte: u8| word.wrapping_sub(ONES * u64::from(byte));
    let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    (word | below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7)
}
