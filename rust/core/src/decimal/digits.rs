//! Whole numbers as text. Nearly all have eight digits or fewer.

const GROUP_DIGITS: usize = 8;
const GROUP: u64 = 10_u64.pow(GROUP_DIGITS as u32);

/// Plain digits, few enough that they cannot overflow.
#[inline]
pub fn read_digits(text: &[u8]) -> Option<u64> {
    let push =
        |value: u64, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0'));
    if (1..=19).contains(&text.len()) { text.iter().try_fold(0, push) } else { None }
}

/// Appends `value`, with zeros before it if it has fewer than `width_min` digits.
#[inline(always)]
pub fn write_digits(mut value: u64, mut width_min: usize, out: &mut Vec<u8>) {
    if value >= GROUP || width_min > GROUP_DIGITS {
        write_upper(value / GROUP, width_min.saturating_sub(GROUP_DIGITS), out);
        (value, width_min) = (value % GROUP, GROUP_DIGITS);
    }
    let digits = spread(value);
    let unwanted = (digits.trailing_zeros() as usize / 8).min(GROUP_DIGITS - width_min.max(1));
    // Copying a whole word and cutting it back needs no branch on the length.
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * unwanted);
    out.extend_from_slice(&text.to_le_bytes());
    out.truncate(out.len() - unwanted);
}

#[inline(never)]
fn write_upper(value: u64, width_min: usize, out: &mut Vec<u8>) {
    write_digits(value, width_min, out);
}

/// The eight digits of `value`, one to a byte, with the first in the lowest.
#[inline(always)]
fn spread(value: u64) -> u64 {
    // Each step halves every lane at once. Multiplying and shifting divides by 100, then by 10.
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((twos - 10 * tens) << 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_library() {
        // Each lane of four digits is worked on alone, so this tries every value in both.
        let lanes = (0..10_000).flat_map(|it| [it, it * 10_000 + (9_999 - it)]);
        let edges = (0..20).flat_map(|power| [10_u64.pow(power) - 1, 10_u64.pow(power)]);
        for value in lanes.chain(edges).chain([u64::MAX]) {
            for width in [0, 1, 3, 8, 9, 37] {
                let mut out = b"x".to_vec();
                write_digits(value, width, &mut out);
                assert_eq!(out, format!("x{value:0width$}").as_bytes());
            }
        }
    }
}
