//! Direct entry points for the three calls that make up nearly all traffic.
//!
//! PyO3's general argument handling costs more than matching an order does. So `limit`, `market`
//! and `cancel` are wrapped: a call with only the required arguments, by position and of their
//! exact types, goes straight to the book. Every other call goes to the method that PyO3 made,
//! which also raises every error about arguments.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use crossbook_core::matching::{Order, Refusal};
use pyo3::exceptions::PySystemError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt};

use super::book::OrderBook;
use super::enums::Member;
use super::report::Discard;

type Argument<'py> = Borrowed<'py, 'py, PyAny>;
/// `None` leaves the call to the general method, and means that nothing has changed.
type Answer<'py> = Option<PyResult<Bound<'py, PyAny>>>;

/// The short way through a method with `N` required arguments.
trait Shortcut<const N: usize> {
    fn call<'py>(book: &OrderBook, arguments: [Argument<'py>; N]) -> Answer<'py>;
}

struct Limit;
struct Market;
struct Cancel;

impl Shortcut<4> for Limit {
    #[inline(always)]
    fn call<'py>(book: &OrderBook, [id, side, price, lots]: [Argument<'py>; 4]) -> Answer<'py> {
        let order = Order::limit(whole(id)?, Member::identify(side)?, whole(price)?, whole(lots)?);
        Some(book.submit(id.py(), &order).map(Bound::into_any))
    }
}

impl Shortcut<3> for Market {
    #[inline(always)]
    fn call<'py>(book: &OrderBook, [id, side, lots]: [Argument<'py>; 3]) -> Answer<'py> {
        let order = Order::market(whole(id)?, Member::identify(side)?, whole(lots)?);
        Some(book.submit(id.py(), &order).map(Bound::into_any))
    }
}

impl Shortcut<1> for Cancel {
    #[inline(always)]
    fn call<'py>(book: &OrderBook, [id]: [Argument<'py>; 1]) -> Answer<'py> {
        let result = book.0.write(id.py()).ok()?.cancel(whole(id)?, &mut Discard);
        let answer = || Ok(PyBool::new(id.py(), result.is_ok()).to_owned().into_any());
        (result != Err(Refusal::Halted)).then(answer)
    }
}

#[inline(always)]
fn whole(object: Argument<'_>) -> Option<u64> {
    let int = object.cast_exact::<PyInt>().ok()?;
    // SAFETY: the thread is attached and `int` is an int. The only error is an overflow, which
    // returns -1 and is cleared here, so that the general method can raise it.
    unsafe {
        let value = ffi::PyLong_AsSize_t(int.as_ptr());
        if value == usize::MAX {
            ffi::PyErr_Clear();
            return None;
        }
        Some(value as u64)
    }
}

/// The methods that PyO3 made, by their number of required arguments.
static GENERAL: [OnceLock<ffi::PyCFunctionFastWithKeywords>; 5] = [const { OnceLock::new() }; _];

/// # Safety
/// Only CPython calls this, as a `METH_FASTCALL | METH_KEYWORDS` method of `OrderBook`. So the
/// thread is attached, `receiver` is an `OrderBook`, and `arguments` holds `count` live objects.
unsafe extern "C" fn entry<const N: usize, S: Shortcut<N>>(
    receiver: *mut PyObject,
    arguments: *const *mut PyObject,
    count: ffi::Py_ssize_t,
    keywords: *mut PyObject,
) -> *mut PyObject {
    if count == N as isize && keywords.is_null() {
        // SAFETY: see above. None of these references outlives the call.
        let (py, book, given) = unsafe {
            let py = Python::assume_attached();
            let given = std::array::from_fn(|at| Borrowed::from_ptr(py, *arguments.add(at)));
            (py, Borrowed::from_ptr(py, receiver).cast_unchecked::<OrderBook>(), given)
        };
        let call = || S::call(book.get(), given);
        let broken = |_| Some(Err(PySystemError::new_err("the order book broke an invariant")));
        match catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(broken) {
            Some(Ok(answer)) => return answer.into_ptr(),
            Some(Err(error)) => {
                error.restore(py);
                return std::ptr::null_mut();
            }
            None => {}
        }
    }
    // SAFETY: the general method has the same calling convention and the same receiver.
    unsafe { GENERAL[N].wait()(receiver, arguments, count, keywords) }
}

fn wrap<const N: usize, S: Shortcut<N>>(py: Python<'_>, name: &str) -> PyResult<()> {
    let class = py.get_type::<OrderBook>();
    let general = class.getattr(name)?;
    // SAFETY: the assertions establish the layout of the descriptor and the type of its function.
    // The new definition is leaked, since a descriptor keeps a pointer to it.
    let wrapped = unsafe {
        assert!(general.get_type_ptr() == &raw mut ffi::PyMethodDescr_Type);
        let mut definition = *(*general.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method;
        assert_eq!(definition.ml_flags, ffi::METH_FASTCALL | ffi::METH_KEYWORDS);
        GENERAL[N].get_or_init(|| definition.ml_meth.PyCFunctionFastWithKeywords);
        definition.ml_meth.PyCFunctionFastWithKeywords = entry::<N, S>;
        let method = ffi::PyDescr_NewMethod(class.as_type_ptr(), Box::leak(Box::new(definition)));
        Bound::from_owned_ptr_or_err(py, method)?
    };
    class.setattr(name, wrapped)
}

pub fn install(py: Python<'_>) -> PyResult<()> {
    wrap::<_, Limit>(py, "limit")?;
    wrap::<_, Market>(py, "market")?;
    wrap::<_, Cancel>(py, "cancel")
}
