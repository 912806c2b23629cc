//! What becomes of the file that is where the debug file is to go. This module touches no file.

use std::path::Path;

use crate::contents::Keep;

/// What is there now.
#[derive(Clone, Debug)]
pub(super) enum Occupant {
    Nothing,
    OtherBuild,
    /// Its merge record says that it was split from these very bytes.
    MadeFromInput,
    SameBuild(Comparison),
}

/// An old debug file of the input's build, held against the new one.
#[derive(Clone, Debug, Default)]
pub(super) struct Comparison {
    /// A build ID or a CRC says that it is the same build, and not only its layout.
    pub(super) is_certain: bool,
    /// The input's debug link has its CRC.
    pub(super) is_linked: bool,
    /// It can give back the program that it was split from.
    pub(super) has_record: bool,
    pub(super) only_in_old: Option<String>,
    pub(super) only_in_new: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Situation<'a> {
    pub(super) keep: Keep,
    /// The path is in a build ID tree, where every copy of a build comes to the same file.
    pub(super) is_in_tree: bool,
    /// A different input that has taken this path earlier in the run.
    pub(super) rival: Option<&'a Path>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Choice<'a> {
    Create,
    ReplaceOtherBuild,
    ReplaceSameBuild,
    /// Write no debug file, and link to the old one.
    Reuse,
    /// The old one holds this, and the new one does not.
    RefuseToLose(String),
    RefuseForRival(&'a Path),
}

pub(super) fn decide(occupant: Occupant, situation: Situation) -> Choice {
    let choice = match occupant {
        Occupant::Nothing => Choice::Create,
        Occupant::OtherBuild => Choice::ReplaceOtherBuild,
        Occupant::MadeFromInput => Choice::ReplaceSameBuild,
        Occupant::SameBuild(old) => decide_for_same_build(old, situation),
    };
    match (situation.rival, choice) {
        // These two serve the rival as well as before.
        (_, choice @ (Choice::Reuse | Choice::ReplaceSameBuild)) | (None, choice) => choice,
        (Some(rival), _) => Choice::RefuseForRival(rival),
    }
}

fn decide_for_same_build(old: Comparison, situation: Situation) -> Choice {
    // A guess at the build is enough to protect the old file, but not to link to it.
    let may_reuse = situation.keep == Keep::All && old.is_certain && old.only_in_new.is_none();
    let serves_another_copy = situation.rival.is_some() || (situation.is_in_tree && old.has_record);
    match old.only_in_old {
        Some(_) if may_reuse => Choice::Reuse,
        Some(what) => Choice::RefuseToLose(what),
        // The two hold the same. The old one stays if some program needs its merge record.
        None if may_reuse && (old.is_linked || serves_another_copy) => Choice::Reuse,
        None => Choice::ReplaceSameBuild,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_build(only_in_old: Option<&str>, only_in_new: Option<&str>) -> Comparison {
        Comparison {
            is_certain: true,
            has_record: true,
            only_in_old: only_in_old.map(String::from),
            only_in_new: only_in_new.map(String::from),
            ..Comparison::default()
        }
    }

    fn choice(old: Comparison, situation: Situation) -> Choice {
        decide(Occupant::SameBuild(old), situation)
    }

    #[test]
    fn what_only_the_old_file_holds_is_never_lost() {
        let (richer, usual) = (same_build(Some(".debug_info"), None), Situation::default());
        let refusal = Choice::RefuseToLose(".debug_info".into());
        assert_eq!(choice(richer.clone(), usual), Choice::Reuse);
        assert_eq!(choice(Comparison { is_certain: false, ..richer.clone() }, usual), refusal);
        assert_eq!(choice(richer, Situation { keep: Keep::Lines, ..usual }), refusal);
        assert_eq!(choice(same_build(Some(".debug_info"), Some("a symbol")), usual), refusal);
    }

    #[test]
    fn a_poorer_file_is_replaced_even_if_it_is_linked_to() {
        let poorer = Comparison { is_linked: true, ..same_build(None, Some(".debug_info")) };
        assert_eq!(choice(poorer, Situation::default()), Choice::ReplaceSameBuild);
    }

    #[test]
    fn copies_of_one_build_share_a_file_in_a_tree() {
        let (equal, usual) = (same_build(None, None), Situation::default());
        assert_eq!(choice(equal.clone(), Situation { is_in_tree: true, ..usual }), Choice::Reuse);
        assert_eq!(choice(equal, usual), Choice::ReplaceSameBuild);
    }

    #[test]
    fn an_earlier_input_keeps_its_debug_info() {
        let rival = Path::new("first");
        let second = Situation { rival: Some(rival), ..Situation::default() };
        assert_eq!(decide(Occupant::OtherBuild, second), Choice::RefuseForRival(rival));
        assert_eq!(choice(same_build(Some("a"), Some("b")), second), Choice::RefuseForRival(rival));
        assert_eq!(choice(same_build(None, None), second), Choice::Reuse);
    }
}
