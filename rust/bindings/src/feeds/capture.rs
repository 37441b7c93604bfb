//! Reading a capture, many lines to a call.

use crossbook_core::venues::Record;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

#[pyfunction]
pub fn parse_records<'py>(mut lines: &[u8], records: &Bound<'py, PyList>) -> PyResult<()> {
    let py = records.py();
    // Neighbours mostly share these, and a string that is used again is hashed only once.
    let mut last: [_; 3] = std::array::from_fn(|_| PyString::new(py, ""));
    let mut record = Record::default();
    while record.read(&mut lines).map_err(super::value_error)? {
        for (last, text) in last.iter_mut().zip([&record.venue, &record.kind, &record.url]) {
            if last.to_str()?.as_bytes() != text {
                *last = PyString::from_bytes(py, text)?;
            }
        }
        let [venue, kind, url] = &last;
        let data = PyBytes::new(py, &record.data);
        records.append((record.t, venue, kind, url, data, record.connection, record.status))?;
    }
    Ok(())
}
