//! Reading a flat JSON object, with errors that name the field.

use std::fmt::Display;

use super::members::{Value, read_any, read_plain};
use super::{COMMAND_SIZE_MAX, ID_SIZE_MAX};
use crate::decimal::{DecimalError, Number};
use crate::exchange::{Command, Id, Name, Reason, Request, Source};

/// How much of a bad message is quoted back.
const ECHO_SIZE_MAX: usize = 1024;

/// One of the fields that a caller asked [`read`] for.
#[derive(Debug)]
pub(super) struct Field<'a> {
    pub name: &'static str,
    value: Value<'a>,
}

/// What to do about a field that was not asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    Ignore,
    Refuse,
}

/// The fields of the object in `text`, in the order of `names`.
#[inline(always)]
pub(super) fn read<'a, const N: usize>(
    text: &'a [u8],
    names: [&'static str; N],
    unknown: Unknown,
) -> Result<[Field<'a>; N], Reason> {
    if text.len() > COMMAND_SIZE_MAX {
        return Err(malformed(format_args!("a command has at most {COMMAND_SIZE_MAX} bytes")));
    }
    let mut fields = names.map(|name| Field { name, value: Value::Absent });
    let rest =
        read_plain(text, names, |position, value| match position.map(|at| &mut fields[at]) {
            Some(field) => (!field.is_present()).then(|| field.value = value),
            None => (unknown == Unknown::Ignore).then_some(()),
        });
    if rest != Some(&[]) {
        read_in_full(text, &mut fields, unknown)?;
    }
    Ok(fields)
}

#[cold]
fn read_in_full<'a>(
    text: &'a [u8],
    fields: &mut [Field<'a>],
    unknown: Unknown,
) -> Result<(), Reason> {
    fields.iter_mut().for_each(|field| field.value = Value::Absent);
    let members = read_any(text).map_err(|why| malformed(format_args!("not a JSON object: {why}")));
    for (key, value) in members? {
        match fields.iter_mut().find(|field| field.name == key) {
            Some(field) if field.is_present() => return Err(field.error("is given twice")),
            Some(field) => field.value = value,
            None if unknown == Unknown::Ignore => {}
            None => return Err(malformed(format_args!("unknown field `{key:.64}`"))),
        }
    }
    Ok(())
}

impl Field<'_> {
    /// Whether the object has it, even as `null`.
    pub fn is_present(&self) -> bool {
        !matches!(self.value, Value::Absent)
    }

    /// `read(self)`, unless it is absent or `null`.
    #[inline(always)]
    pub fn optional<'s, T>(
        &'s self,
        read: impl FnOnce(&'s Self) -> Result<T, Reason>,
    ) -> Result<Option<T>, Reason> {
        match self.value {
            Value::Absent | Value::Null => Ok(None),
            _ => read(self).map(Some),
        }
    }

    pub fn flag(&self) -> Result<bool, Reason> {
        match self.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.expected("true or false")),
        }
    }

    /// A JSON number, to the last digit.
    #[inline(always)]
    pub fn number(&self) -> Result<Number, Reason> {
        match self.value {
            Value::Number(digits) => Number::parse(digits).map_err(|error| self.error(error)),
            _ => Err(self.expected("a number")),
        }
    }

    /// A decimal in a string.
    pub fn decimal(&self) -> Result<Number, Reason> {
        self.parse("a decimal in a string", |text| match Number::parse(text) {
            Err(DecimalError::Malformed) => None,
            number => Some(number),
        })?
        .map_err(|error| self.error(error))
    }

    #[inline(always)]
    pub fn id(&self) -> Result<Id, Reason> {
        self.parse("a UUID", Id::parse)
    }

    /// A string that names someone or something.
    #[inline(always)]
    pub fn name(&self) -> Result<&str, Reason> {
        let name = self.parse("a string", |text| str::from_utf8(text).ok())?;
        check_name(self.name, name)
    }

    #[inline(always)]
    pub fn owned_name(&self) -> Result<Name, Reason> {
        self.name().map(Name::new)
    }

    /// A string that `parse` understands, where `wanted` says which those are.
    #[inline(always)]
    pub fn parse<'s, T>(
        &'s self,
        wanted: &str,
        parse: impl FnOnce(&'s [u8]) -> Option<T>,
    ) -> Result<T, Reason> {
        let parsed = if let Value::Text(text) = &self.value { parse(text) } else { None };
        parsed.ok_or_else(|| self.expected(wanted))
    }

    /// The one of `all` whose `code` it is, in any letter case.
    #[inline(always)]
    pub fn choice<T: Copy>(
        &self,
        all: &[T],
        code: impl Fn(T) -> &'static str,
    ) -> Result<T, Reason> {
        let named = |text: &[u8]| {
            let mut all = all.iter().copied();
            let exact = all.clone().find(|&it| text == code(it).as_bytes());
            exact.or_else(|| all.find(|&it| text.eq_ignore_ascii_case(code(it).as_bytes())))
        };
        let found = if let Value::Text(text) = &self.value { named(text) } else { None };
        found.ok_or_else(|| {
            let codes: Vec<_> = all.iter().map(|&it| code(it)).collect();
            self.expected(&format!("one of {}", codes.join(", ")))
        })
    }

    /// The one of `words` that it is, in any letter case.
    #[inline(always)]
    pub fn word(&self, words: &[&'static str]) -> Result<&'static str, Reason> {
        self.choice(words, |word| word)
    }

    #[cold]
    pub fn error(&self, fault: impl Display) -> Reason {
        malformed(format_args!("`{}` {fault}", self.name))
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Reason {
        let missing = if self.is_present() { "" } else { "is missing; it " };
        self.error(format_args!("{missing}must be {wanted}"))
    }
}

pub(super) fn check_name<'a>(field: &str, name: &'a str) -> Result<&'a str, Reason> {
    if (1..=ID_SIZE_MAX).contains(&name.len()) {
        return Ok(name);
    }
    Err(malformed(format_args!("`{field}` must have 1 to {ID_SIZE_MAX} bytes")))
}

#[cold]
pub(super) fn malformed(message: impl Display) -> Reason {
    Reason::Malformed(message.to_string().into())
}

/// Stands for a message that could not be read, keeping all that could tell its sender which.
#[cold]
pub(super) fn unreadable(text: &[u8], reason: Reason, source: Source) -> Request {
    let input = String::from_utf8_lossy(&text[..text.len().min(ECHO_SIZE_MAX)]).into();
    let names = read(text, ["user_id", "client_order_id", "request_id"], Unknown::Ignore);
    let [user, client_id, request_id] =
        names.map_or_default(|fields| fields.map(|field| field.owned_name().ok()));
    let command = Command::Refuse { reason, input, is_order: client_id.is_some() };
    Request { command, user, tag: client_id.or(request_id), source }
}
