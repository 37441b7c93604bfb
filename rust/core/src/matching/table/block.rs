//! Decoding a block of rows, a column at a time.
//!
//! A bad cell is only marked here. Whether it matters depends on its row's action.

use super::cell::{Field, Grid};
use super::column::{Column, Text, TextReader, Values};
use crate::decimal::read_digits;

/// Few enough to stay in the nearest cache beside the book.
pub(super) const BLOCK_ROWS: usize = 256;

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

type Words = [Word; WORDS_REMEMBERED];

/// A short word and what it means.
#[derive(Clone, Copy, Default)]
struct Word {
    text: u64,
    value: u32,
    marks: Marks,
}

pub(super) struct Block {
    pub values: Box<[[u64; BLOCK_ROWS]; Field::ALL.len()]>,
    pub marks: [Marks; BLOCK_ROWS],
    /// For each field, words that it has seen. At first all are blank.
    words: Vec<Words>,
    /// For each field whose column has labels, what they mean.
    labels: [Vec<Cell>; Field::ALL.len()],
    pub grid: Grid,
}

impl Block {
    pub fn new(grid: Grid) -> Self {
        let words = vec![[Default::default(); _]; Field::ALL.len()];
        let values = vec![[0; _]; Field::ALL.len()].try_into().expect("the length is right");
        Self { values, marks: [0; _], words, labels: Default::default(), grid }
    }

    /// Decodes up to [`BLOCK_ROWS`] rows, from `first` on. New columns start at row 0.
    pub fn decode(&mut self, columns: &[(Field, Column<'_>)], first: usize, rows: usize) {
        self.marks.fill(0);
        for &(field, column) in columns {
            let cells = column.skip + first..column.skip + first + rows;
            let decoder = Decoder {
                field,
                grid: self.grid,
                values: &mut self.values[field as usize][..rows],
                marks: &mut self.marks[..rows],
                words: &mut self.words[field as usize],
            };
            match column.values {
                Values::Integers { values, signed } if field.is_whole(self.grid) => {
                    decoder.copy(&values[cells], signed);
                }
                Values::Integers { .. } => {
                    let grid = self.grid;
                    decoder.fill((first..).map(|row| Cell::parse(field, &column.text(row), grid)));
                }
                Values::Labels { codes, labels } if labels.len() < rows => {
                    let known = &mut self.labels[field as usize];
                    if first == 0 {
                        let parse =
                            |label: &String| Cell::parse(field, label.as_bytes(), self.grid);
                        *known = labels.iter().map(parse).collect();
                    }
                    let cell = |&code| known.get(usize::from(code)).copied().unwrap_or_default();
                    decoder.fill(codes[cells].iter().map(cell));
                }
                text => text.read_text(cells, decoder),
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

/// Fills one field of a block.
struct Decoder<'b> {
    field: Field,
    grid: Grid,
    values: &'b mut [u64],
    marks: &'b mut [Marks],
    words: &'b mut Words,
}

impl Decoder<'_> {
    #[inline(always)]
    fn fill(self, cells: impl Iterator<Item = Cell>) {
        fill(self.values, self.marks, cells);
    }

    #[inline(never)]
    fn copy(self, cells: &[[u8; 8]], signed: bool) {
        let bit = Marks::from(self.field.bit());
        let if_negative = Marks::from(signed) * (bit << BAD_SHIFT);
        self.fill(cells.iter().map(|&cell| {
            let sign = (i64::from_le_bytes(cell) >> 63) as Marks;
            Cell { value: u64::from_le_bytes(cell), marks: bit | sign & if_negative }
        }));
    }
}

impl<'a> TextReader<'a> for Decoder<'_> {
    type Output = ();

    #[inline(never)]
    fn read(self, texts: impl Iterator<Item = Text<'a>> + Clone) {
        let Self { field, grid, values, marks, words } = self;
        if !field.is_word() {
            let (is_whole, bit) = (field.is_whole(grid), field.bit().into());
            let number = |text: Text| match text.bytes() {
                [] => Cell::default(),
                // An owner such as 007 is a name, so a leading zero takes the long way.
                bytes @ [b'1'..=b'9', ..] if is_whole && let Some(value) = read_digits(bytes) => {
                    Cell { value, marks: bit }
                }
                bytes => Cell::parse(field, bytes, grid),
            };
            return fill(values, marks, texts.map(number));
        }
        // Comparing with each word in turn would mispredict on most rows. A look-up does not.
        if !recall(words, texts.clone(), values, marks) {
            let others = !(Marks::from(field.bit()) * (1 | 1 << BAD_SHIFT));
            marks.iter_mut().for_each(|marks| *marks &= others);
            fill(values, marks, texts.map(|text| learn(words, field, text, grid)));
        }
    }
}

/// Fills cells from the words that are known, with no branch or call. False if any was not.
#[inline(always)]
fn recall<'a>(
    words: &Words,
    texts: impl Iterator<Item = Text<'a>>,
    values: &mut [u64],
    marks: &mut [Marks],
) -> bool {
    let mut differences = 0;
    let cells = texts.map(|text| {
        let word = short_word(text);
        let known = words[word_slot(word)];
        differences |= known.text ^ word;
        Cell { value: known.value.into(), marks: known.marks }
    });
    fill(values, marks, cells);
    differences == 0
}

#[inline(always)]
fn learn(words: &mut Words, field: Field, text: Text<'_>, grid: Grid) -> Cell {
    let word = short_word(text);
    let known = &mut words[word_slot(word)];
    if known.text == word {
        return Cell { value: known.value.into(), marks: known.marks };
    }
    let cell = Cell::parse(field, text.bytes(), grid);
    if word >> 56 == 0 {
        *known = Word { text: word, value: cell.value as u32, marks: cell.marks };
    }
    cell
}

#[inline(always)]
fn word_slot(word: u64) -> usize {
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - WORDS_REMEMBERED.ilog2())) as usize
}

#[inline(always)]
fn fill(values: &mut [u64], marks: &mut [Marks], cells: impl Iterator<Item = Cell>) {
    for ((value, marks), cell) in values.iter_mut().zip(marks).zip(cells) {
        *value = cell.value;
        *marks |= cell.marks;
    }
}

/// Text of up to seven bytes as one number. Any other gives a number whose top byte is not 0.
#[inline(always)]
fn short_word(Text { data, start, end }: Text<'_>) -> u64 {
    const MASKS: [u64; 9] = {
        let mut masks = [0; 9];
        let mut length = 1;
        while length < masks.len() {
            masks[length] = masks[length - 1] << 8 | 0xFF;
            length += 1;
        }
        masks
    };
    match data.get(start..start.wrapping_add(8)).and_then(<[u8]>::as_array) {
        Some(&bytes) => u64::from_le_bytes(bytes) & MASKS[end.wrapping_sub(start).min(8)],
        None => u64::MAX,
    }
}
