//! Latin-1 to UTF-8 and back, sixteen bytes at a time. It is what Alteryx workflows use unless told otherwise, and in
//! WebAssembly the library's conversions made Prep & Blend on accented text take twice as long.

use sluicebox_sdk::Texts;
use sluicebox_sdk::convert::plain::window;
use wide::u8x16;

/// Decodes values that lie end to end.
pub fn decode_column(offsets: &[u32], data: &[u8]) -> Texts {
    // For each block: a bit for each byte that will become two, and how many of those came before it.
    let mut before = 0;
    let count = |block: usize| {
        let high = load(data, 16 * block).to_bitmask();
        before += high.count_ones();
        (high, before - high.count_ones())
    };
    let blocks: Vec<(u32, u32)> = (0..=data.len() / 16).map(count).collect();
    let moved = offsets.iter().map(|&at| {
        let (high, before) = blocks[at as usize / 16];
        at + before + (high & ((1 << (at % 16)) - 1)).count_ones()
    });
    let (mut text, mut written) = (vec![0; 16 * blocks.len() + before as usize + 16], 0);
    for (at, &(high, _)) in (0..).step_by(16).zip(&blocks) {
        let block = load(data, at);
        let from = |least: u8| block.simd_ge(u8x16::splat(least));
        let leads = from(0x80).select(u8x16::splat(0xC2) | (from(0xC0) & u8x16::splat(1)), block);
        let trails = block & u8x16::splat(0xBF);
        for (pairs, high) in
            [(leads.interleave_low(trails), high as u8), (leads.interleave_high(trails), (high >> 8) as u8)]
        {
            store(&mut text, written, pairs.shuffle(WIDENING[usize::from(high)].into()));
            written += 8 + high.count_ones() as usize;
        }
    }
    text.truncate(data.len() + before as usize);
    // SAFETY: ASCII was kept, and each other byte became 0xC2 or 0xC3 and then a byte from 0x80 to 0xBF.
    Texts::from_parts(moved.collect(), unsafe { String::from_utf8_unchecked(text) })
}

/// `None` if the text has a character that Latin-1 lacks.
pub fn encode(text: &str) -> Option<Vec<u8>> {
    let text = text.as_bytes();
    let (mut bytes, mut written, mut highest) = (vec![0; text.len() + 32], 0, u8x16::ZERO);
    for at in (0..text.len()).step_by(16) {
        let (block, next) = (load(text, at), load(text, at + 1));
        highest = highest.max(block);
        let joined = next | (block.simd_eq(u8x16::splat(0xC3)) & u8x16::splat(0x40));
        let characters = block.simd_ge(u8x16::splat(0xC0)).select(joined, block);
        let trails = (block & u8x16::splat(0xC0)).simd_eq(u8x16::splat(0x80)).to_bitmask();
        for (first, trails) in [(0, trails as u8), (8, (trails >> 8) as u8)] {
            store(
                &mut bytes,
                written,
                characters.shuffle(u8x16::from(NARROWING[usize::from(trails)]) | u8x16::splat(first)),
            );
            written += trails.count_zeros() as usize;
        }
    }
    bytes.truncate(written - (text.len().next_multiple_of(16) - text.len()));
    highest.to_array().iter().all(|&byte| byte < 0xC4).then_some(bytes)
}

/// For each mask of eight bytes: the lanes of their pairs, with a pair's second only where the mask has a bit.
static WIDENING: [[u8; 16]; 256] = lanes_by_mask(true);
/// For each mask of eight bytes: the lanes where it has no bit.
static NARROWING: [[u8; 16]; 256] = lanes_by_mask(false);

const fn lanes_by_mask(paired: bool) -> [[u8; 16]; 256] {
    let (mut table, mut mask) = ([[0; 16]; 256], 0);
    while mask < 256 {
        let (mut lane, mut count) = (0, 0);
        while lane < 16 {
            if if paired { lane % 2 == 0 || mask >> (lane / 2) & 1 == 1 } else { lane < 8 && mask >> lane & 1 == 0 } {
                table[mask][count] = lane;
                count += 1;
            }
            lane += 1;
        }
        mask += 1;
    }
    table
}

#[inline(always)]
fn store(bytes: &mut [u8], at: usize, block: u8x16) {
    bytes[at..at + 16].copy_from_slice(&block.to_array());
}

/// Sixteen bytes, with zeros for any past the end.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u8x16 {
    #[cold]
    fn last(rest: &[u8]) -> u8x16 {
        std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)).into()
    }
    window::<16>(bytes, at).map_or_else(|| last(&bytes[at..]), |block| bytemuck::pod_read_unaligned(block))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_is_the_character_of_that_code() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let mut value = || -> Vec<u8> {
                (0..random.u8(..40)).map(|_| random.u8(..) >> u8::from(random.u32(..300) > round)).collect()
            };
            let values = [value(), value(), value()];
            let offsets: Vec<u32> = (0..=3).map(|count| values[..count].concat().len() as u32).collect();
            let decoded = decode_column(&offsets, &values.concat());
            for (text, bytes) in decoded.iter().zip(&values) {
                assert_eq!(text, bytes.iter().copied().map(char::from).collect::<String>());
            }
            assert_eq!(encode(decoded.data()), Some(values.concat()));
            assert_eq!(encode(&format!("{}€", decoded.data())), None);
        }
    }
}
