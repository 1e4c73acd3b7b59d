//! Sparse rows of integers, for elimination without fractions.

use crate::term::{gcd, modest};

/// Keys in order, each with a coefficient that is not zero.
pub type Row<Key> = Vec<(Key, i128)>;

pub fn coefficient<Key: Ord + Copy>(row: &[(Key, i128)], key: Key) -> i128 {
    row.binary_search_by_key(&key, |entry| entry.0).map_or(0, |at| row[at].1)
}

/// The sum of two rows, each with a factor. None if a number grows too large.
pub fn combined<Key: Ord + Copy>(
    left: (&[(Key, i128)], i128),
    right: (&[(Key, i128)], i128),
) -> Option<Row<Key>> {
    let mut sum = Vec::with_capacity(left.0.len() + right.0.len());
    let [mut ours, mut theirs] = [left.0, right.0].map(|row| row.iter().peekable());
    while let Some(key) = ours.peek().into_iter().chain(theirs.peek()).map(|entry| entry.0).min() {
        let [own, other] =
            [&mut ours, &mut theirs].map(|row| row.next_if(|entry| entry.0 == key).map_or(0, |it| it.1));
        let value = modest(own.checked_mul(left.1)?.checked_add(other.checked_mul(right.1)?))?;
        sum.extend((value != 0).then_some((key, value)));
    }
    Some(sum)
}

/// Divides a row by what its coefficients have in common.
pub fn shorten<Key>(row: &mut [(Key, i128)]) {
    let divisor = row.iter().try_fold(0, |divisor, entry| Some(gcd(divisor, entry.1)).filter(|&it| it != 1));
    divisor.inspect(|divisor| row.iter_mut().for_each(|entry| entry.1 /= divisor));
}

/// A positive multiple of a row, plus the multiple of a pivot row that cancels a key of both. It is shortened.
pub fn eliminated<Key: Ord + Copy>(row: &[(Key, i128)], pivot: &[(Key, i128)], key: Key) -> Option<Row<Key>> {
    let [own, other] = [row, pivot].map(|row| coefficient(row, key));
    let divisor = gcd(own, other) * other.signum();
    let mut rest = combined((row, other / divisor), (pivot, -own / divisor))?;
    shorten(&mut rest);
    Some(rest)
}
