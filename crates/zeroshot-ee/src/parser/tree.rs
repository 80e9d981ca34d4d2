//! Dependency trees: the best one under arc scores, and walks in it.

use std::ops::Range;

use super::Token;

/// The first place of the highest score.
pub(super) fn best(scores: impl IntoIterator<Item = f32>) -> (usize, f32) {
    let better = |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
    scores.into_iter().enumerate().fold((0, f32::NEG_INFINITY), better)
}

/// The head of each of `n` tokens in the best projective tree with one root (Eisner, 1996).
/// `scores[token * n + head]` scores an arc, and the root is its own head.
pub(super) fn decode(scores: &[f32], n: usize) -> Vec<usize> {
    // At `[head * n + end]`: the best score and split of the tokens from a head to an end, when all
    // are attached (`whole`), and when the end is the head's child and may take more (`open`).
    let (mut whole, mut open) = (vec![(0, 0f32); n * n], vec![(0, 0f32); n * n]);
    for (left, right) in (1..n).flat_map(|len| (len..n).map(move |right| (right - len, right))) {
        let halves =
            (left..right).map(|cut| whole[left * n + cut].1 + whole[right * n + cut + 1].1);
        let (cut, score) = best(halves);
        open[left * n + right] = (left + cut, score + scores[right * n + left]);
        open[right * n + left] = (left + cut, score + scores[left * n + right]);
        for (head, end, first) in [(left, right, left + 1), (right, left, left)] {
            let children = first..first + right - left;
            let (child, score) =
                best(children.map(|c| open[head * n + c].1 + whole[c * n + end].1));
            whole[head * n + end] = (first + child, score);
        }
    }
    let as_root = |t: usize| scores[t * n + t] + whole[t * n].1 + whole[t * n + n - 1].1;
    let root = best((0..n).map(as_root)).0;
    let (mut heads, mut spans) = (vec![root; n], vec![(root, 0), (root, n.saturating_sub(1))]);
    while let Some((head, end)) = spans.pop() {
        if head != end {
            let child = whole[head * n + end].0;
            let cut = open[head * n + child].0;
            heads[child] = head;
            spans.extend([(child, end), (head.min(child), cut), (head.max(child), cut + 1)]);
        }
    }
    heads
}

/// `token`, its head, and so on to the root.
pub(super) fn ancestors(tokens: &[Token], token: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(token), |&token| tokens[token].head).take(tokens.len())
}

/// Whether `token` is `top` or under it.
pub(super) fn dominates(tokens: &[Token], top: usize, token: usize) -> bool {
    ancestors(tokens, token).any(|above| above == top)
}

pub(super) fn children(tokens: &[Token], head: usize) -> impl Iterator<Item = usize> {
    (0..tokens.len()).filter(move |&token| tokens[token].head == Some(head))
}

/// The first child whose relation is among `relations`.
pub(super) fn child(tokens: &[Token], head: usize, relations: &str) -> Option<usize> {
    children(tokens, head).find(|&child| crate::english::among(&tokens[child].relation, relations))
}

/// The phrase of the argument `head`: the tokens around it that it dominates, without the branches
/// that hold the predicate or its `others`, and without punctuation at either end.
pub(super) fn extent(
    tokens: &[Token],
    head: usize,
    predicate: usize,
    others: &[usize],
) -> Range<usize> {
    let branch = |token: usize| ancestors(tokens, token).find(|&t| tokens[t].head == Some(head));
    let barred: Vec<usize> = others.iter().chain([&predicate]).filter_map(|&t| branch(t)).collect();
    // A phrase that holds its own predicate, as the head of a relative clause does, is not the
    // place for the preposition or the conjunction that ties it to the rest.
    let holds_predicate = branch(predicate).is_some() && tokens[predicate].relation != "cop";
    let outer = |child: usize| match &*tokens[child].relation {
        "cc" => true,
        "case" => holds_predicate,
        _ => false,
    };
    let inside = |token: &usize| branch(*token).is_some_and(|b| !barred.contains(&b) && !outer(b));
    let worded = |token: &usize| tokens[*token].pos != "PUNCT";
    let start = (0..head).rev().take_while(inside).filter(worded).last().unwrap_or(head);
    let end = (head + 1..tokens.len()).take_while(inside).filter(worded).last().unwrap_or(head);
    start..end + 1
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    fn is_projective_tree(heads: &[usize]) -> bool {
        let n = heads.len();
        let under =
            |top, t| std::iter::successors(Some(t), |&t| Some(heads[t])).take(n).any(|t| t == top);
        let roots: Vec<usize> = (0..n).filter(|&token| heads[token] == token).collect();
        let covers =
            |t: usize| (t.min(heads[t])..t.max(heads[t])).all(|between| under(heads[t], between));
        roots.len() == 1 && (0..n).all(|token| under(roots[0], token) && covers(token))
    }

    #[test]
    fn finds_the_best_of_all_projective_trees() {
        for seed in 0..60 {
            let (n, mut rng) = (1 + seed as usize % 5, train_kit::generator(seed, "scores", 0));
            let scores: Vec<f32> = (0..n * n).map(|_| rng.random()).collect();
            let total = |heads: &[usize]| (0..n).map(|t| scores[t * n + heads[t]]).sum::<f32>();
            let all = (0..n.pow(n as u32))
                .map(|code| (0..n as u32).map(|t| code / n.pow(t) % n).collect());
            let trees = all.filter(|heads: &Vec<usize>| is_projective_tree(heads));
            let found = decode(&scores, n);
            assert!(is_projective_tree(&found));
            assert!((total(&found) - best(trees.map(|heads| total(&heads))).1).abs() < 1e-5);
        }
    }
}
