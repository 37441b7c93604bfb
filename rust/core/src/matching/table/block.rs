//! Decoding a block of rows, a column at a time.
//!
//! A bad cell is only marked here. Whether it matters depends on its row's action.

use super::cell::{Field, Grid};
use super::column::{Column, Text, TextReader, Values};
use crate::decimal::read_digits;

/// Enough for columns to stream from memory, and few enough to stay in the cache beside the book.
pub(super) const BLOCK_ROWS: usize = 1024;

/// One bit a [`Field`] for the cells that are not blank, and above those one for the bad ones.
pub(super) type Marks = u32;
pub(super) const BAD_SHIFT: u32 = 16;

const WORDS_REMEMBERED: usize = 64;

#[derive(Clone, Copy, Default)]
struct Cell {
    value: u64,
    marks: Marks,
}

impl Cell {
    #[inline(never)]
    fn parse(field: Field, text: &[u8], grid: Grid) -> Self {
        let bit = Marks::from(field.bit());
        match field.parse(text, grid) {
            Ok(Some(value)) => Self { value, marks: bit },
            Ok(None) => Self::default(),
            Err(_) => Self { value: 0, marks: bit | bit << BAD_SHIFT },
        }
    }
}

pub(super) struct Block {
    pub values: Box<[[u64; BLOCK_ROWS]; Field::ALL.len()]>,
    pub marks: [Marks; BLOCK_ROWS],
    /// For each field, short words that it has seen and what they meant. At first all are blank.
    words: Vec<[(u64, Cell); WORDS_REMEMBERED]>,
    pub grid: Grid,
}

impl Block {
    pub fn new(grid: Grid) -> Self {
        let words = vec![[Default::default(); _]; Field::ALL.len()];
        let values = vec![[0; _]; Field::ALL.len()].try_into().expect("the length is right");
        Self { values, marks: [0; _], words, grid }
    }

    /// Decodes up to [`BLOCK_ROWS`] rows, from `first` on.
    pub fn decode(&mut self, columns: &[(Field, Column<'_>)], first: usize, rows: usize) {
        self.marks.fill(0);
        for &(field, column) in columns {
            let decoder = Decoder {
                field,
                grid: self.grid,
                start: column.skip + first,
                values: &mut self.values[field as usize][..rows],
                marks: &mut self.marks[..rows],
                words: &mut self.words[field as usize],
            };
            match column.values {
                Values::Integers { values, signed } if field.is_whole(self.grid) => {
                    decoder.copy(values, signed);
                }
                Values::Integers { .. } => {
                    let grid = self.grid;
                    decoder.fill(|at| Cell::parse(field, &column.text(at - column.skip), grid));
                }
                Values::Labels { codes, labels } if labels.len() < rows => {
                    let parse = |label: &String| Cell::parse(field, label.as_bytes(), self.grid);
                    let cells: Vec<_> = labels.iter().map(parse).collect();
                    decoder
                        .fill(|at| cells.get(usize::from(codes[at])).copied().unwrap_or_default());
                }
                text => text.read_text(decoder),
            }
            if column.validity.is_some() {
                let both = Marks::from(field.bit()) * (1 | 1 << BAD_SHIFT);
                for (row, marks) in (first..).zip(&mut self.marks[..rows]) {
                    *marks &= !(both * Marks::from(!column.is_valid(row)));
                }
            }
        }
    }
}

/// Fills one field of a block from the cells at `start` and after.
struct Decoder<'b> {
    field: Field,
    grid: Grid,
    start: usize,
    values: &'b mut [u64],
    marks: &'b mut [Marks],
    words: &'b mut [(u64, Cell); WORDS_REMEMBERED],
}

impl Decoder<'_> {
    #[inline(always)]
    fn fill(self, mut cell: impl FnMut(usize) -> Cell) {
        for (at, (value, marks)) in (self.start..).zip(self.values.iter_mut().zip(self.marks)) {
            let cell = cell(at);
            *value = cell.value;
            *marks |= cell.marks;
        }
    }

    #[inline(never)]
    fn copy(self, cells: &[[u8; 8]], signed: bool) {
        let bit = Marks::from(self.field.bit());
        let cells = cells[self.start..].iter().map(|&cell| u64::from_le_bytes(cell));
        let mut any_bits = 0;
        for (cell, value) in cells.zip(&mut *self.values) {
            *value = cell;
            any_bits |= cell;
        }
        self.marks.iter_mut().for_each(|marks| *marks |= bit);
        if signed && any_bits.cast_signed() < 0 {
            for (value, marks) in self.values.iter().zip(self.marks) {
                *marks |= Marks::from(value.cast_signed() < 0) * (bit << BAD_SHIFT);
            }
        }
    }
}

impl<'a> TextReader<'a> for Decoder<'_> {
    type Output = ();

    #[inline(never)]
    fn read(self, text: impl Fn(usize) -> Text<'a>) {
        let Self { field, grid, .. } = self;
        if !field.is_word() {
            let (is_whole, marks) = (field.is_whole(grid), field.bit().into());
            return self.fill(|at| match text(at).bytes() {
                [] => Cell::default(),
                // An owner such as 007 is a name, so a leading zero takes the long way.
                bytes @ [b'1'..=b'9', ..] if is_whole && let Some(value) = read_digits(bytes) => {
                    Cell { value, marks }
                }
                bytes => Cell::parse(field, bytes, grid),
            });
        }
        // Comparing with each word in turn would mispredict on most rows. A look-up does not.
        for (at, (value, marks)) in (self.start..).zip(self.values.iter_mut().zip(self.marks)) {
            let text = text(at);
            let cell = match short_word(text) {
                Some(word) => {
                    let slot = word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58;
                    let known = &mut self.words[slot as usize];
                    if known.0 != word {
                        *known = (word, Cell::parse(field, text.bytes(), grid));
                    }
                    known.1
                }
                None => Cell::parse(field, text.bytes(), grid),
            };
            *value = cell.value;
            *marks |= cell.marks;
        }
    }
}

/// Text of up to seven bytes as one number.
#[inline(always)]
fn short_word(text: Text<'_>) -> Option<u64> {
    const MASKS: [u64; 9] = {
        let mut masks = [0; 9];
        let mut length = 1;
        while length < masks.len() {
            masks[length] = masks[length - 1] << 8 | 0xFF;
            length += 1;
        }
        masks
    };
    let word = u64::from_le_bytes(*text.tail.first_chunk()?) & MASKS[text.length.min(8)];
    (word >> 56 == 0).then_some(word)
}
