//! Short text as one number.

/// The first `length` bytes (at most 16) from `start`, little-endian, padded with zeros.
#[inline(always)]
pub fn short_bytes(data: &[u8], start: usize, length: usize) -> u128 {
    const MASKS: [u128; 17] = {
        let (mut masks, mut length) = ([u128::MAX; 17], 0);
        while length < 16 {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    match data.get(start..).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u128::from_le_bytes(*bytes) & MASKS[length],
        None => data.iter().skip(start).take(length).rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
    }
}
