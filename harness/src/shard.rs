//! `--shard I/N`: one machine's share of the work.

use std::str::FromStr;

/// The `index`th of `count` shares, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Every `count`th item, so that neighbours, which cost about the same, go to different machines.
    /// Without a shard, all of them.
    pub fn pick<T>(shard: Option<Self>, items: Vec<T>) -> Vec<T> {
        let Self { index, count } = shard.unwrap_or(Self { index: 1, count: 1 });
        items.into_iter().skip(index - 1).step_by(count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("a shard is I/N, with I from 1 to N"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_out_every_item_once() {
        let shares = ["1/3", "2/3", "3/3"].map(|shard| Shard::pick(shard.parse().ok(), (0..7).collect()));
        assert_eq!(shares, [vec![0, 3, 6], vec![1, 4], vec![2, 5]]);
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["0/3", "4/3", "1/0", "1", "-1/2", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
