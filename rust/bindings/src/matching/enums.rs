//! The core's enums as Python `StrEnum`s, whose values are the core's stable codes.

use crossbook_core::matching::{SelfTrade, Side, State, TimeInForce};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyString};

use super::PUBLIC_MODULE;
use super::report::Status;

/// A Rust enum that has a Python twin.
pub trait Twinned: Copy + 'static {
    const NAME: &str;
    const VARIANTS: &[Self];
    fn text(self) -> &'static str;
    fn index(self) -> usize;
    /// The Python members, in the order of `VARIANTS`.
    fn members() -> &'static PyOnceLock<Vec<Py<PyAny>>>;
}

/// Converts to a member of the twin, and from a member or its value in any letter case.
#[derive(Clone, Copy, PartialEq)]
pub struct Member<T>(pub T);

impl<T: Twinned> Member<T> {
    /// The variant if `object` is the member itself, found without an unpredictable branch.
    #[inline(always)]
    pub fn identify(object: Borrowed<'_, '_, PyAny>) -> Option<T> {
        let members = &T::members().get(object.py())?[..T::VARIANTS.len()];
        let index = members.iter().skip(1).zip(1..).map(|(it, at)| at * usize::from(object.is(it)));
        let index = std::hint::black_box(index.sum::<usize>());
        object.is(&members[index]).then(|| T::VARIANTS[index])
    }
}

impl<T: Twinned> FromPyObject<'_, '_> for Member<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let by_value = || {
            let text = object.cast::<PyString>().ok()?;
            let text = text.to_str().ok()?;
            T::VARIANTS.iter().copied().find(|it| it.text().eq_ignore_ascii_case(text))
        };
        match Self::identify(object).or_else(by_value) {
            Some(variant) => Ok(Self(variant)),
            None => {
                let known: Vec<_> = T::VARIANTS.iter().map(|it| it.text()).collect();
                let (given, known) = (object.repr()?, known.join(", "));
                Err(PyValueError::new_err(format!("{given} is not a {}: use {known}", T::NAME)))
            }
        }
    }
}

impl<'py, T: Twinned> IntoPyObject<'py> for Member<T> {
    type Target = PyAny;
    type Output = Borrowed<'py, 'py, PyAny>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        let members = T::members().get(py).expect("made when the module was imported");
        Ok(members[self.0.index()].bind_borrowed(py))
    }
}

fn add<T: Twinned>(module: &Bound<'_, PyModule>, doc: &str) -> PyResult<()> {
    let py = module.py();
    let names: Vec<_> =
        T::VARIANTS.iter().map(|it| (it.text().to_uppercase(), it.text())).collect();
    let place = [("module", PUBLIC_MODULE)].into_py_dict(py)?;
    let twin = py.import("enum")?.call_method("StrEnum", (T::NAME, names), Some(&place))?;
    twin.setattr("__doc__", doc)?;
    let members = || twin.try_iter()?.map(|it| it.map(Bound::unbind)).collect::<PyResult<_>>();
    T::members().get_or_try_init(py, members)?;
    module.add(T::NAME, twin)
}

macro_rules! twins {
    ($($name:ident: $doc:literal,)*) => {
        $(impl Twinned for $name {
            const NAME: &str = stringify!($name);
            const VARIANTS: &[Self] = Self::ALL;

            fn text(self) -> &'static str {
                self.code()
            }

            fn index(self) -> usize {
                self as usize
            }

            #[inline(always)]
            fn members() -> &'static PyOnceLock<Vec<Py<PyAny>>> {
                static MEMBERS: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
                &MEMBERS
            }
        })*

        pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(add::<$name>(module, $doc)?;)*
            Ok(())
        }
    };
}

twins! {
    Side: "Which way an order trades.",
    TimeInForce: "What becomes of the part of an order that cannot trade at once.",
    SelfTrade: "What happens when an incoming order meets a resting one of the same owner.",
    State: "Which commands a book accepts.",
    Status: "Where an order stands after the call that placed or amended it.",
}
