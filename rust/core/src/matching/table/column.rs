//! Borrowed columns, in the layouts that Arrow and NumPy use. Integers are little-endian bytes, so
//! that no alignment is assumed.

use std::borrow::Cow;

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

/// A cell's text as the first `length` bytes of `tail`, which lets a reader load a whole word.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub tail: &'a [u8],
    pub length: usize,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn at(data: &'a [u8], start: usize, end: usize) -> Self {
        Self { tail: data.get(start..).unwrap_or_default(), length: end.wrapping_sub(start) }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        let mut bytes = self.tail.get(..self.length).unwrap_or_default();
        while let [rest @ .., 0] = bytes {
            bytes = rest;
        }
        bytes
    }
}

/// Work to be compiled once for each layout of text.
pub(super) trait TextReader<'a> {
    type Output;
    fn read(self, cell: impl Fn(usize) -> Text<'a>) -> Self::Output;
}

impl<'a> Values<'a> {
    /// Hands `reader` a way to get the text of each cell. Integers have none.
    #[inline(always)]
    pub(super) fn read_text<R: TextReader<'a>>(self, reader: R) -> R::Output {
        match self {
            Self::Integers { .. } => reader.read(|_| Text::at(&[], 0, 0)),
            Self::Text { offsets, data } => reader.read(|at| {
                let offset = |at: usize| u32::from_le_bytes(offsets[at]) as usize;
                Text::at(data, offset(at), offset(at + 1))
            }),
            Self::LargeText { offsets, data } => reader.read(|at| {
                let offset = |at: usize| u64::from_le_bytes(offsets[at]) as usize;
                Text::at(data, offset(at), offset(at + 1))
            }),
            Self::Padded { data, stride, width } => {
                reader.read(|at| Text::at(data, at * stride, at * stride + width))
            }
            Self::Spans { spans, data } => {
                reader.read(|at| Text::at(data, spans[at].0 as usize, spans[at].1 as usize))
            }
            Self::Labels { codes, labels } => reader.read(|at| {
                let label = labels.get(usize::from(codes[at])).map_or(&[][..], String::as_bytes);
                Text::at(label, 0, label.len())
            }),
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
        struct One(usize);
        impl<'a> TextReader<'a> for One {
            type Output = &'a [u8];
            fn read(self, cell: impl Fn(usize) -> Text<'a>) -> &'a [u8] {
                cell(self.0).bytes()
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
            text => text.read_text(One(at)).into(),
        }
    }
}
