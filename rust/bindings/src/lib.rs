//! `crossbook._core`: converts arguments, calls the core and maps its errors.

use pyo3::prelude::*;

mod consolidation;
mod exchange;
mod feeds;
#[cfg(target_os = "linux")]
mod huge_pages;
mod matching;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

// `GilCell` counts on the GIL.
#[pymodule(gil_used = true)]
fn _core(core: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = core.py();
    let parts: [(&str, Register); _] = [
        ("consolidation", consolidation::register),
        ("exchange", exchange::register),
        ("feeds", feeds::register),
        ("matching", matching::register),
    ];
    let loaded = py.import("sys")?.getattr("modules")?;
    for (name, register) in parts {
        let part = PyModule::new(py, &format!("crossbook._core.{name}"))?;
        register(&part)?;
        core.setattr(name, &part)?;
        // An extension is no package, so `import` finds its parts only if they are listed here.
        loaded.set_item(part.name()?, &part)?;
    }
    Ok(())
}
