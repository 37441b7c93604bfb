//! Borrowed columns, in the layouts that Arrow and NumPy use. Integers are little-endian bytes, so
//! that no alignment is assumed.

use std::borrow::Cow;
use std::ops::Range;

/// The cells of one column.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    /// The cells, of which the first `skip` are not part of the table.
    pub values: Values<'a>,
    /// One bit a cell, lowest first. A cell whose bit is clear is blank.
    pub validity: Option<&'a [u8]>,
    /// The index of the table's first row in `values` and `validity`.
    pub skip: usize,
}

/// A layout. Text that lies outside its buffer reads as blank.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Values<'a> {
    /// 64-bit integers.
    Integers { values: &'a [[u8; 8]], signed: bool },
    /// Cell `i` is `data[offsets[i]..offsets[i + 1]]`.
    Text { offsets: &'a [[u8; 4]], data: &'a [u8] },
    /// The same with wider offsets.
    LargeText { offsets: &'a [[u8; 8]], data: &'a [u8] },
    /// Cell `i` is the `width` bytes from `data[i * stride]`, less trailing zeros.
    Padded { data: &'a [u8], stride: usize, width: usize },
    /// Cell `i` is `data[spans[i].0..spans[i].1]`.
    Spans { spans: &'a [(u32, u32)], data: &'a [u8] },
    /// Cell `i` is `labels[codes[i]]`.
    Labels { codes: &'a [u8], labels: &'a [String] },
}

/// A cell's text, as a place in its buffer, which lets a reader load a whole word.
#[derive(Clone, Copy, Default)]
pub(super) struct Text<'a> {
    pub data: &'a [u8],
    pub start: usize,
    pub end: usize,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        let mut bytes = self.data.get(self.start..self.end).unwrap_or_default();
        while let [rest @ .., 0] = bytes {
            bytes = rest;
        }
        bytes
    }
}

/// Work to be compiled once for each layout of text.
pub(super) trait TextReader<'a> {
    type Output;
    fn read(self, cells: impl Iterator<Item = Text<'a>> + Clone) -> Self::Output;
}

impl<'a> Values<'a> {
    /// Hands `reader` the text of these cells. Integers have none.
    #[inline(always)]
    pub(super) fn read_text<R: TextReader<'a>>(self, cells: Range<usize>, reader: R) -> R::Output {
        let text = |data, [start, end]: [usize; 2]| Text { data, start, end };
        let bounds = cells.start..=cells.end;
        match self {
            Self::Integers { .. } => reader.read(cells.map(|_| Text::default())),
            Self::Text { offsets, data } => {
                let pairs = offsets[bounds].array_windows();
                reader.read(pairs.map(|pair| text(data, pair.map(narrow_offset))))
            }
            Self::LargeText { offsets, data } => {
                let pairs = offsets[bounds].array_windows();
                reader.read(pairs.map(|pair| text(data, pair.map(wide_offset))))
            }
            Self::Padded { data, stride, width } => {
                reader.read(cells.map(|at| text(data, [at * stride, at * stride + width])))
            }
            Self::Spans { spans, data } => {
                let spans = spans[cells].iter();
                reader.read(spans.map(|&(start, end)| text(data, [start as usize, end as usize])))
            }
            Self::Labels { codes, labels } => reader.read(codes[cells].iter().map(|&code| {
                let label = labels.get(usize::from(code)).map_or(&[][..], String::as_bytes);
                text(label, [0, label.len()])
            })),
        }
    }

    /// The memory that holds these cells, unless it is too little or too fresh to matter.
    pub(super) fn memory(self, cells: Range<usize>) -> [&'a [u8]; 2] {
        let part = |data: &'a [u8], [start, end]: [usize; 2]| data.get(start..end).unwrap_or(&[]);
        let ends = [cells.start, cells.end];
        match self {
            Self::Integers { values, .. } => [values[cells].as_flattened(), &[]],
            Self::Text { offsets, data } => [
                offsets[cells].as_flattened(),
                part(data, ends.map(|at| narrow_offset(offsets[at]))),
            ],
            Self::LargeText { offsets, data } => {
                [offsets[cells].as_flattened(), part(data, ends.map(|at| wide_offset(offsets[at])))]
            }
            Self::Padded { data, stride, .. } => [part(data, ends.map(|at| at * stride)), &[]],
            Self::Spans { .. } | Self::Labels { .. } => [&[], &[]],
        }
    }

    fn len(&self) -> usize {
        match *self {
            Self::Integers { values, .. } => values.len(),
            Self::Text { offsets, .. } => offsets.len().saturating_sub(1),
            Self::LargeText { offsets, .. } => offsets.len().saturating_sub(1),
            Self::Padded { data, stride, .. } => data.len().div_ceil(stride.max(1)),
            Self::Spans { spans, .. } => spans.len(),
            Self::Labels { codes, .. } => codes.len(),
        }
    }
}

#[inline(always)]
fn narrow_offset(bytes: [u8; 4]) -> usize {
    u32::from_le_bytes(bytes) as usize
}

#[inline(always)]
fn wide_offset(bytes: [u8; 8]) -> usize {
    u64::from_le_bytes(bytes) as usize
}

impl<'a> Column<'a> {
    /// Whether the buffers are long enough for `rows` rows. A [`super::Runner`] requires it.
    pub fn holds(&self, rows: usize) -> bool {
        let cells = self.values.len().min(self.validity.map_or(usize::MAX, |bits| bits.len() * 8));
        self.skip.checked_add(rows).is_some_and(|end| end <= cells)
    }

    #[inline(always)]
    pub(super) fn is_valid(&self, row: usize) -> bool {
        let at = self.skip + row;
        self.validity.is_none_or(|bits| bits[at / 8] >> (at % 8) & 1 == 1)
    }

    /// One cell as it would be written.
    pub(super) fn text(&self, row: usize) -> Cow<'a, [u8]> {
        struct First;
        impl<'a> TextReader<'a> for First {
            type Output = &'a [u8];
            fn read(self, mut cells: impl Iterator<Item = Text<'a>> + Clone) -> &'a [u8] {
                cells.next().unwrap_or_default().bytes()
            }
        }

        let at = self.skip + row;
        match self.values {
            _ if !self.is_valid(row) => Cow::default(),
            Values::Integers { values, signed: true } => {
                i64::from_le_bytes(values[at]).to_string().into_bytes().into()
            }
            Values::Integers { values, signed: false } => {
                u64::from_le_bytes(values[at]).to_string().into_bytes().into()
            }
            text => text.read_text(at..at + 1, First).into(),
        }
    }
}
