//! Rows, padded for the batched products of candle's attention.
//!
//! Sequences are grouped by length, and each is padded to under twice its own. In one group, a long
//! sequence among a thousand short ones would need gigabytes for the scores.

use std::collections::BTreeMap;

use candle_core::{Device, Result, Tensor};

/// What a padded key takes off a score. Metal's fast math does not keep infinities.
const PENALTY: f32 = -1e30;

/// Sequences of similar length.
pub struct Group {
    pub sequences: Vec<usize>,
    pub longest: usize,
    /// `[sequences * longest]`: the row for each place. Padding repeats a sequence's last.
    pub rows: Tensor,
    /// `[sequences, 1, 1, longest]`
    pub penalties: Tensor,
}

pub struct Padding {
    pub groups: Vec<Group>,
    /// For each row, its place in the groups laid end to end.
    pub places: Tensor,
}

impl Padding {
    /// For sequences of `lengths`, which are not 0.
    pub fn new(lengths: &[usize], device: &Device) -> Result<Self> {
        let (mut classes, mut starts, mut total) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), 0);
        for (sequence, len) in lengths.iter().enumerate() {
            classes.entry(len.next_power_of_two()).or_default().push(sequence);
            starts.push(total);
            total += len;
        }
        let (mut groups, mut places, mut next) = (Vec::new(), vec![0; total], 0u32);
        for sequences in classes.into_values() {
            let longest = sequences.iter().map(|&sequence| lengths[sequence]).max().unwrap_or(0);
            let (mut rows, mut penalties) = (Vec::new(), Vec::new());
            for &sequence in &sequences {
                let (start, len) = (starts[sequence], lengths[sequence]);
                rows.extend((0..longest).map(|at| (start + at.min(len - 1)) as u32));
                penalties.extend((0..longest).map(|at| if at < len { 0.0 } else { PENALTY }));
                places[start..][..len].iter_mut().zip(next..).for_each(|(place, at)| *place = at);
                next += longest as u32;
            }
            let penalties = Tensor::from_vec(penalties, (sequences.len(), 1, 1, longest), device)?;
            groups.push(Group { sequences, longest, rows: Tensor::new(rows, device)?, penalties });
        }
        Ok(Self { groups, places: Tensor::new(places, device)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_sequence_does_not_pad_the_short_ones() -> Result<()> {
        let lengths = [3, 512, 4, 3, 9];
        let Padding { groups, places } = Padding::new(&lengths, &Device::Cpu)?;
        let rows = Tensor::cat(&Vec::from_iter(groups.iter().map(|group| &group.rows)), 0)?;
        assert_eq!(rows.elem_count(), 3 * 4 + 9 + 512);
        assert_eq!(rows.index_select(&places, 0)?.to_vec1::<u32>()?, Vec::from_iter(0..531));
        Ok(())
    }
}
