//! The columns of one block of a `.plts` file.
//!
//! In a state space that was numbered as it was explored, a transition usually leads next to where a
//! recent one with the same label led. So a target is coded as one of those, plus a small difference.

use crate::Edge;

/// Compressed bytes, and their length when expanded.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub length: usize,
    pub frame: &'a [u8],
}

impl Section<'_> {
    pub(super) fn expand(self, decompressor: &mut zstd::bulk::Decompressor, out: &mut Vec<u8>) -> Option<()> {
        out.clear();
        out.try_reserve(self.length).ok()?;
        (decompressor.decompress_to_buffer(self.frame, out).ok()? == self.length).then_some(())
    }
}

/// How many recent targets each label remembers.
const HISTORY: usize = 16;
/// Difference codes from this one on say how many bytes of the last column hold the difference.
const FIRST_LONG_CODE: u32 = 13;
const LONG_WIDTHS: [usize; 3] = [1, 2, 4];

#[derive(Clone, Copy, Default)]
struct History {
    /// A ring, in which the latest comes first.
    targets: [u32; HISTORY],
    latest: u32,
}

impl History {
    fn recent(&self, age: u32) -> u32 {
        self.targets[self.latest.wrapping_add(age) as usize % HISTORY]
    }

    fn push(&mut self, target: u32) {
        self.latest = self.latest.wrapping_sub(1) % HISTORY as u32;
        self.targets[self.latest as usize] = target;
    }

    /// The age of a target that makes this one cheap. Ages cost bits too, so youth counts.
    fn nearest(&self, target: u32) -> u32 {
        let cost = |age: u32| {
            let difference = fold(target.wrapping_sub(self.recent(age)).wrapping_sub(1));
            (2 * (32 - difference.leading_zeros()) + 3 * (age + 1).ilog2()) << 4 | age
        };
        if self.recent(0).wrapping_add(1) == target {
            0
        } else {
            (0..HISTORY as u32).map(cost).fold(u32::MAX, u32::min) & 15
        }
    }
}

/// Maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ...
fn fold(difference: u32) -> u32 {
    (difference << 1) ^ (difference.cast_signed() >> 31).cast_unsigned()
}

const fn unfold(folded: u32) -> u32 {
    (folded >> 1) ^ (folded & 1).wrapping_neg()
}

fn width_of(largest: u32) -> usize {
    match largest {
        0..0x100 => 1,
        0x100..0x1_0000 => 2,
        _ => 4,
    }
}

fn column(numbers: impl Iterator<Item = u32> + Clone) -> Vec<u8> {
    match width_of(numbers.clone().max().unwrap_or(0)) {
        1 => numbers.map(|number| number as u8).collect(),
        2 => numbers.flat_map(|number| (number as u16).to_le_bytes()).collect(),
        _ => numbers.flat_map(u32::to_le_bytes).collect(),
    }
}

/// The labels that the rows use, in order, and the columns: degrees, labels, codes and long differences.
pub(super) fn encode(offsets: &[u32], edges: &[Edge], label_count: usize) -> (Vec<u32>, [Vec<u8>; 4]) {
    let mut local = vec![0; label_count];
    edges.iter().for_each(|edge| local[edge.label as usize] = 1);
    let used: Vec<u32> = (0..label_count as u32).filter(|&label| local[label as usize] == 1).collect();
    (0..).zip(&used).for_each(|(index, &label)| local[label as usize] = index);
    let mut histories = vec![History::default(); used.len()];
    let mut codes = Vec::with_capacity(edges.len());
    let mut long = Vec::new();
    for edge in edges {
        let history = &mut histories[local[edge.label as usize] as usize];
        let age = history.nearest(edge.target);
        let mut code = fold(edge.target.wrapping_sub(history.recent(age)).wrapping_sub(1));
        if code >= FIRST_LONG_CODE {
            let width = width_of(code);
            long.extend_from_slice(&code.to_le_bytes()[..width]);
            code = FIRST_LONG_CODE + width.ilog2();
        }
        codes.push((age << 4 | code) as u8);
        history.push(edge.target);
    }
    let degrees = column(offsets.windows(2).map(|bounds| bounds[1] - bounds[0]));
    (used, [degrees, column(edges.iter().map(|edge| local[edge.label as usize])), codes, long])
}

/// For each code: what it adds to the target of which age, and the mask and number of the bytes that add more.
static MEANINGS: [(u32, u32, u32, u32); 256] = {
    let mut table = [(0, 0, 0, 0); 256];
    let mut code = 0u32;
    while code < 256 {
        table[code as usize] = match (code & 15).checked_sub(FIRST_LONG_CODE) {
            Some(long) => {
                let width = LONG_WIDTHS[long as usize] as u32;
                (1, code >> 4, u32::MAX >> (32 - 8 * width), width)
            }
            None => (unfold(code & 15).wrapping_add(1), code >> 4, 0, 0),
        };
        code += 1;
    }
    table
};

/// Buffers that a thread keeps from block to block.
#[derive(Default)]
pub(super) struct Scratch {
    decompressor: zstd::bulk::Decompressor<'static>,
    columns: [Vec<u8>; 4],
}

impl Scratch {
    /// Fills in the edges and the ends of the rows, counted from `base`. `None` means a malformed block.
    pub(super) fn decode(
        &mut self,
        sections: [Section; 4],
        table: &[u32],
        states: u32,
        base: u32,
        ends: &mut [u32],
        edges: &mut [Edge],
    ) -> Option<()> {
        for (section, column) in sections.into_iter().zip(&mut self.columns) {
            section.expand(&mut self.decompressor, column)?;
        }
        let [degrees, labels, codes, long] = &mut self.columns;
        // Padding lets every difference be read as a whole word.
        long.extend_from_slice(&[0; 4]);
        (codes.len() == edges.len()).then_some(())?;
        let (descents, largest) = match labels.len().checked_div(edges.len()).unwrap_or(1) {
            1 if long.len() < edges.len() / 6 => decode_edges::<1, true>(labels, codes, long, table, edges),
            1 => decode_edges::<1, false>(labels, codes, long, table, edges),
            2 => decode_edges::<2, false>(labels, codes, long, table, edges),
            4 => decode_edges::<4, false>(labels, codes, long, table, edges),
            _ => None,
        }?;
        let between_rows = match degrees.len().checked_div(ends.len()).unwrap_or(1) {
            1 => decode_rows::<1>(degrees, base, ends, edges),
            2 => decode_rows::<2>(degrees, base, ends, edges),
            4 => decode_rows::<4>(degrees, base, ends, edges),
            _ => None,
        }?;
        // Each row is sorted just if the edges fail to rise only where a row begins.
        (largest < states && descents == between_rows).then_some(())
    }
}

fn numbers<const WIDTH: usize>(column: &[u8]) -> impl Iterator<Item = usize> {
    column
        .as_chunks::<WIDTH>()
        .0
        .iter()
        .map(|bytes| bytes.iter().rfold(0, |high, &low| high << 8 | usize::from(low)))
}

/// Returns how many edges are not above the one before, and the largest target. Where long differences are
/// sparse, a branch round them costs less than reading one for every edge.
#[inline(never)]
fn decode_edges<const WIDTH: usize, const IS_SPARSE: bool>(
    labels: &[u8],
    codes: &[u8],
    long: &[u8],
    table: &[u32],
    edges: &mut [Edge],
) -> Option<(usize, u32)> {
    let mut histories: Vec<_> =
        table.iter().map(|&label| (u64::from(label) << 32, History::default())).collect();
    let mut taken = 0;
    let mut largest = 0;
    let mut descents = 0;
    let mut floor = 0;
    for ((edge, &code), index) in edges.iter_mut().zip(codes).zip(numbers::<WIDTH>(labels)) {
        let (label, history) = histories.get_mut(index)?;
        let (mut step, age, mask, width) = MEANINGS[usize::from(code)];
        if !IS_SPARSE || width != 0 {
            step = step.wrapping_add(unfold(u32::from_le_bytes(*long.get(taken..)?.first_chunk()?) & mask));
            taken += width as usize;
        }
        let target = history.recent(age).wrapping_add(step);
        history.push(target);
        let packed = *label | u64::from(target);
        *edge = Edge { label: (packed >> 32) as u32, target };
        largest = largest.max(target);
        descents += usize::from(packed < floor);
        floor = packed + 1;
    }
    (taken + 4 == long.len()).then_some((descents, largest))
}

/// Returns how many rows begin with an edge that is not above the one before.
fn decode_rows<const WIDTH: usize>(
    degrees: &[u8],
    base: u32,
    ends: &mut [u32],
    edges: &[Edge],
) -> Option<usize> {
    let mut start = 0usize;
    let mut descents = 0;
    for (end, degree) in ends.iter_mut().zip(numbers::<WIDTH>(degrees)) {
        if start > 0 && degree > 0 {
            descents += usize::from(edges.get(start)?.packed() <= edges[start - 1].packed());
        }
        start += degree;
        *end = base.wrapping_add(start as u32);
    }
    (start == edges.len()).then_some(descents)
}
