//! Small random changes to a file.

use fastrand::Rng;

const ODD_WORDS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "255",
    "256",
    "65536",
    "2147483648",
    "4294967296",
    "99999999999999999999",
    "é",
    "\"",
    "\0",
];

/// Words and single other bytes, so that many mutants get past the lexer.
fn pieces(bytes: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    bytes
        .chunk_by(|left, right| {
            is_word(left) && is_word(right) || left.is_ascii_whitespace() && right.is_ascii_whitespace()
        })
        .collect()
}

/// `own` with a few changes, some of them taken from `other`.
pub fn of_text(random: &mut Rng, own: &[u8], other: &[u8]) -> Vec<u8> {
    let [mut own, other] = [own, other].map(pieces);
    let bytes: Vec<[u8; 1]> = (0..4).map(|_| [random.u8(..)]).collect();
    for byte in bytes.iter().take(1 + random.usize(..3) * random.usize(..2)) {
        own.push(b" ");
        let stretch = |random: &mut Rng, length: usize| {
            let start = random.usize(..length.max(1));
            start..length.min(start + [1, 1, 2, 5, 30][random.usize(..5)])
        };
        let here = stretch(random, own.len());
        let there = stretch(random, own.len());
        let elsewhere = stretch(random, other.len());
        let alike = |piece: &&[u8]| {
            piece[0].is_ascii_digit() == own[here.start][0].is_ascii_digit()
                && piece[0].is_ascii_alphabetic() == own[here.start][0].is_ascii_alphabetic()
        };
        let (replaced, replacement) = match random.u8(..14) {
            0 => (here, Vec::new()),
            1 => (here, own[there].to_vec()),
            2 => (here, other[elsewhere].to_vec()),
            3 => (here.start..here.start, own[here].repeat([1, 1, 3, 300][random.usize(..4)])),
            4 => (here.start..here.start + 1, vec![&byte[..]]),
            5 | 6 => {
                let number = (here.start..own.len())
                    .find(|&index| own[index][0].is_ascii_digit())
                    .unwrap_or(here.start);
                (number..number + 1, vec![ODD_WORDS[random.usize(..ODD_WORDS.len())].as_bytes()])
            }
            7 => (here.start..here.start, other[elsewhere].to_vec()),
            8 => (
                here.start..here.start + 1,
                other[elsewhere.start..].iter().copied().find(alike).into_iter().collect(),
            ),
            _ => (
                here.start..here.start + 1,
                own[there.start..].iter().copied().find(alike).into_iter().collect(),
            ),
        };
        own.splice(replaced, replacement);
        own.pop_if(|last| *last == b" ");
    }
    own.concat()
}

fn damage(random: &mut Rng, bytes: &mut Vec<u8>) {
    let at = random.usize(..=bytes.len());
    match (random.u8(..8), bytes.get_mut(at)) {
        (0, _) | (_, None) => bytes.insert(at, random.u8(..)),
        (1, _) => _ = bytes.remove(at),
        (2, _) => bytes.extend_from_within(at..),
        (_, Some(byte)) => {
            *byte = [random.u8(..), byte.wrapping_add(1), byte.wrapping_sub(1), 0, 255][random.usize(..5)]
        }
    }
}

fn counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
    bytes.split_off(..length as usize)
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// Changes one section of a block, as it is when expanded.
fn of_block(random: &mut Rng, mut payload: &[u8]) -> Option<Vec<u8>> {
    let mut changed = payload.split_off(..12)?.to_vec();
    for _ in 0..random.usize(..5) {
        changed.extend(payload.split_off(..4)?);
        changed.extend(with_length(counted(&mut payload)?));
    }
    payload.split_off(..4)?;
    let mut section = zstd::bulk::decompress(counted(&mut payload)?, 1 << 16).ok()?;
    damage(random, &mut section);
    changed.extend((section.len() as u32).to_le_bytes());
    changed.extend(with_length(&zstd::bulk::compress(&section, 1).ok()?));
    Some([&changed, payload].concat())
}

/// Mostly changes what lies under the checksums and the compression, which would otherwise stop every mutant.
pub fn of_plts(random: &mut Rng, mut bytes: &[u8]) -> Option<Vec<u8>> {
    let mut file = bytes.split_off(..12)?.to_vec();
    while let Some(kind) = bytes.split_off(..4) {
        let mut payload = counted(&mut bytes)?.to_vec();
        match random.u8(..8) {
            0 => damage(random, &mut payload),
            _ => payload = of_block(random, &payload).unwrap_or(payload),
        }
        let record = [kind, &with_length(&payload)].concat();
        file.extend([&record, &crc32fast::hash(&record).to_le_bytes()[..]].concat());
        bytes.split_off(..4)?;
    }
    if random.u8(..16) == 0 {
        damage(random, &mut file);
    }
    Some(file)
}
