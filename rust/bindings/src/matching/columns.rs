//! Columns crossing between Python and the core, in both directions without a copy.

use crossbook_core::matching::table::{Column, Field, Values};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A contiguous buffer, which its exporter keeps alive and in place for as long as this exists.
pub struct Bytes(PyUntypedBuffer);

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(&object)?;
        match buffer.is_c_contiguous() {
            true => Ok(Self(buffer)),
            false => Err(PyValueError::new_err("a column's buffer must be contiguous")),
        }
    }
}

impl Bytes {
    fn get(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the buffer is contiguous, this long, and held by `self`. As with any
            // extension that reads arrays without the GIL, callers must not write to a table while
            // it runs.
            length => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), length) },
        }
    }
}

/// `crossbook.matching.columns.Column`.
#[derive(FromPyObject)]
pub struct InputColumn {
    field: String,
    layout: String,
    data: Bytes,
    offsets: Bytes,
    validity: Option<Bytes>,
    skip: usize,
    width: usize,
    labels: Vec<String>,
}

pub fn field(name: &str) -> PyResult<Field> {
    Field::from_code(name.as_bytes()).ok_or_else(|| PyValueError::new_err("unknown field"))
}

impl InputColumn {
    /// The column, once it is known to have `rows` rows.
    pub fn view(&self, rows: usize) -> PyResult<(Field, Column<'_>)> {
        let (data, offsets, width) = (self.data.get(), self.offsets.get(), self.width);
        let values = match self.layout.as_str() {
            "int64" => Values::Integers { values: data.as_chunks().0, signed: true },
            "uint64" => Values::Integers { values: data.as_chunks().0, signed: false },
            "string" => Values::Text { offsets: offsets.as_chunks().0, data },
            "large_string" => Values::LargeText { offsets: offsets.as_chunks().0, data },
            // A view of up to 12 bytes holds them itself, after a 4-byte length.
            "short_views" => {
                Values::Padded { data: data.get(4..).unwrap_or_default(), stride: 16, width: 12 }
            }
            "padded" if (1..=data.len()).contains(&width) => {
                Values::Padded { data, stride: width, width }
            }
            "labels" => Values::Labels { codes: data, labels: &self.labels },
            _ => return Err(PyValueError::new_err("unknown column layout")),
        };
        let validity = self.validity.as_ref().map(Bytes::get);
        let column = Column { values, validity, skip: self.skip };
        match column.holds(rows) {
            true => Ok((field(&self.field)?, column)),
            false => Err(PyValueError::new_err("a column's buffers are shorter than the table")),
        }
    }
}

/// Owns the memory of a column of results, for `pyarrow.foreign_buffer`.
#[pyclass(module = "crossbook._core.matching", frozen)]
pub struct OutputColumn {
    #[pyo3(get)]
    address: usize,
    /// In bytes.
    #[pyo3(get)]
    size: usize,
    _values: Box<dyn Send + Sync>,
}

impl<T: Send + Sync + 'static> From<Vec<T>> for OutputColumn {
    fn from(values: Vec<T>) -> Self {
        let (address, size) = (values.as_ptr().expose_provenance(), size_of_val(&values[..]));
        Self { address, size, _values: Box::new(values) }
    }
}
