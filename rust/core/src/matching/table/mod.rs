//! Running rows of orders through a book, from columns in memory or from CSV.
//!
//! Both become [`Column`]s. A [`Runner`] decodes those a block at a time, each column in a tight
//! loop of its own, and then applies the block's rows.

mod block;
mod cell;
mod column;
mod csv;
mod output;
mod row;
mod runner;

pub use cell::{Field, Grid};
pub use column::{Column, Values};
pub use csv::{CsvError, CsvReader};
pub use output::{Fills, Notes, Outcome};
pub use runner::{BadCell, Runner};
