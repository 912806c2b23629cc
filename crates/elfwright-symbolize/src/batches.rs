//! Shares out a list of questions among those who can answer them.

use std::collections::BTreeMap;

/// `answer` gets all the questions that have one key at once, which is much faster than one by one,
/// and returns an answer for each. The result is in the order of `asked`.
pub(crate) fn answer_by_key<Key: Ord, Question, Answer>(
    asked: impl IntoIterator<Item = (Key, Question)>,
    mut answer: impl FnMut(Key, Vec<Question>) -> Vec<Answer>,
) -> Vec<Answer> {
    let mut batches: BTreeMap<Key, (Vec<usize>, Vec<Question>)> = BTreeMap::new();
    let mut answers = Vec::new();
    for (position, (key, question)) in asked.into_iter().enumerate() {
        let (positions, questions) = batches.entry(key).or_default();
        positions.push(position);
        questions.push(question);
        answers.push(None);
    }
    for (key, (positions, questions)) in batches {
        for (position, answer) in positions.into_iter().zip(answer(key, questions)) {
            answers[position] = Some(answer);
        }
    }
    answers.into_iter().map(|answer| answer.expect("each question has its answer")).collect()
}
