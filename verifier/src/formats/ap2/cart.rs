//! Whether a cart's units can be shared out among a mandate's entries. First fit gives wrong answers, so this is a
//! maximum flow.

use std::collections::{BTreeMap, VecDeque};

/// What is asked for: any of these items, this many times.
pub(super) struct Wanted<'a> {
    pub items: Vec<&'a str>,
    pub quantity: u64,
}

const SOURCE: usize = 0;
const SINK: usize = 1;

/// Each edge lies beside its reverse, so `edge ^ 1` is the other.
struct Network {
    edges_from: Vec<Vec<usize>>,
    /// Where each edge leads, and how much more it takes.
    edges: Vec<(usize, u128)>,
}

impl Network {
    fn connect(&mut self, from: usize, to: usize, capacity: u128) {
        for (from, to, capacity) in [(from, to, capacity), (to, from, 0)] {
            self.edges_from[from].push(self.edges.len());
            self.edges.push((to, capacity));
        }
    }

    /// The edges of a shortest way from source to sink, last first. It is empty if there is none.
    fn way(&self, steps_left: &mut usize) -> Option<Vec<usize>> {
        *steps_left = steps_left.checked_sub(self.edges_from.len())?;
        let mut came_by = vec![None; self.edges_from.len()];
        let mut queue = VecDeque::from([SOURCE]);
        while let Some(node) = queue.pop_front().filter(|_| came_by[SINK].is_none()) {
            *steps_left = steps_left.checked_sub(self.edges_from[node].len())?;
            for &edge in &self.edges_from[node] {
                let (to, room) = self.edges[edge];
                if room > 0 && to != SOURCE && came_by[to].is_none() {
                    came_by[to] = Some(edge);
                    queue.push_back(to);
                }
            }
        }
        Some(std::iter::successors(came_by[SINK], |edge| came_by[self.edges[edge ^ 1].0]).collect())
    }
}

/// Whether every unit finds an entry and every entry gets exactly its quantity. `None` once the steps run out.
pub(super) fn fits(
    cart: &BTreeMap<&str, u128>,
    wanted: &[Wanted<'_>],
    steps_left: &mut usize,
) -> Option<bool> {
    let mut units: u128 = cart.values().sum();
    if units != wanted.iter().map(|entry| u128::from(entry.quantity)).sum() {
        return Some(false);
    }
    *steps_left = steps_left.checked_sub(cart.len() + wanted.len())?;
    let mut network = Network { edges_from: vec![vec![]; 2 + cart.len() + wanted.len()], edges: vec![] };
    let nodes: BTreeMap<&str, usize> = cart.keys().copied().zip(2..).collect();
    for (item, quantity) in cart {
        network.connect(SOURCE, nodes[item], *quantity);
    }
    for (entry, node) in wanted.iter().zip(2 + cart.len()..) {
        network.connect(node, SINK, entry.quantity.into());
        entry
            .items
            .iter()
            .filter_map(|item| nodes.get(item))
            .for_each(|item| network.connect(*item, node, units));
    }
    while units > 0 {
        let way = network.way(steps_left)?;
        let Some(moved) = way.iter().map(|edge| network.edges[*edge].1).min() else { return Some(false) };
        for edge in way {
            network.edges[edge].1 -= moved;
            network.edges[edge ^ 1].1 += moved;
        }
        units -= moved;
    }
    Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(entries: &[(&[&'static str], u64)]) -> Vec<Wanted<'static>> {
        entries
            .iter()
            .map(|(items, quantity)| Wanted { items: items.to_vec(), quantity: *quantity })
            .collect()
    }

    #[test]
    fn units_are_shared_out_where_first_fit_would_fail() {
        let cart = BTreeMap::from([("a", 1), ("b", 1)]);
        let fit = |entries| fits(&cart, &wanted(entries), &mut 1000);
        assert_eq!(fit(&[(&["a", "b"], 1), (&["a"], 1)]), Some(true));
        assert_eq!(fit(&[(&["a"], 1), (&["a"], 1)]), Some(false));
        assert_eq!(fit(&[(&["a", "b"], 3)]), Some(false));
        assert_eq!(fit(&[(&["a"], 1), (&[], 1)]), Some(false));
        assert_eq!(fits(&cart, &wanted(&[(&["a", "b"], 2)]), &mut 5), None);
    }
}
