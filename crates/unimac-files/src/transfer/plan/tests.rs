//! Plans, written as text. `a=1` is a file with content 1, `a/` a folder, and `a@` a link. What is
//! present is recorded, unless it ends in `?` (unrecorded), `!` (unfinished) or `~` (in `old/`).

use super::*;
use crate::model::entry::{Content, Entry};
use crate::transfer::inventory::Body;

fn parse(word: &str) -> (Name, Kind<Tags>) {
    let kind = match word.split_once('=') {
        Some((_, content)) => Kind::File(Tags::Pieces([[content.as_bytes()[0]; 16]].into())),
        None if word.ends_with('/') => Kind::Dir,
        None => Kind::Link(Vec::new()),
    };
    let name = word.split(['=', '@']).next().unwrap().trim_end_matches('/');
    (Name::parse(name.as_bytes()).unwrap(), kind)
}

/// A wanted line may end in `<NAME` for a twin that is in its way, in `#` if it is hopeless, or in
/// `+` if it needs only its attributes.
fn planned(wanted: &str, present: &str, replaces: Replaces, extras: Extras) -> Plan {
    let wanted = wanted.split_whitespace().map(|word| {
        let (word, need) = match word.split_once(['<', '#', '+']) {
            Some((line, "")) => {
                (line, if word.ends_with('#') { Need::Hopeless } else { Need::Attributes })
            }
            Some((line, twin)) => (line, Need::InPlaceOf(parse(twin).0)),
            None => (word, Need::Whole),
        };
        let (name, kind) = parse(word);
        let kind =
            kind.with(|tags| Some(Content { size: 5, time: None, tags: tags.clone() })).unwrap();
        Wanted { entry: Entry { name, kind, mode: None }, need }
    });
    let present = present.split_whitespace().map(|word| {
        let marks = [('?', Status::Unrecorded), ('!', Status::Unfinished), ('~', Status::SetAside)];
        let status = marks
            .into_iter()
            .find(|mark| word.ends_with(mark.0))
            .map_or(Status::Recorded, |mark| mark.1);
        let (name, kind) = parse(word.trim_end_matches(['?', '!', '~']));
        let kind = kind
            .with(|tags| Some(Body { size: 5, time: None, tags: Some(tags.clone()), doubt: None }))
            .unwrap();
        Present { name, kind, status }
    });
    plan(
        Inventory { wanted: wanted.collect(), present: present.collect(), ..Inventory::default() },
        Rules { replaces, extras },
    )
}

/// The steps, and then the fates.
fn shown(wanted: &str, present: &str, replaces: Replaces, extras: Extras) -> String {
    let plan = planned(wanted, present, replaces, extras);
    let name = |i: usize| &plan.inventory.present[i].name;
    let steps = plan.steps.iter().map(|step| match *step {
        Step::Move(donor) => format!("from:{}", name(donor)),
        Step::Write { replaces } => {
            replaces.map_or("Write".into(), |old| format!("over:{}", name(old)))
        }
        step => format!("{step:?}"),
    });
    let fates = plan.fates.iter().map(|fate| format!("{fate:?}"));
    Vec::from_iter(steps.chain(["|".into()]).chain(fates)).join(" ")
}

#[track_caller]
fn check(extras: Extras, cases: &[(&str, &str, &str)]) {
    for (wanted, present, expected) in cases {
        assert_eq!(
            shown(wanted, present, Replaces::Recorded, extras),
            *expected,
            "{wanted} from {present}"
        );
    }
}

#[test]
fn content_that_is_there_is_moved_and_never_written() {
    check(
        Extras::Kept,
        &[
            ("b=1", "a=1", "from:a | Moved"),
            ("a=2 b=1", "a=1", "Write from:a | Moved"),
            ("a=2 b=1", "a=1 b=2", "from:b from:a | ClearedAndMoved ClearedAndMoved"),
            ("b=1 c=2", "a=1 b=2 c=3", "from:a from:b | Moved ClearedAndMoved Cleared"),
            ("a=1<A", "A=1", "from:A | ClearedAndMoved"),
            ("d/<D d/a=1", "D/ D/a=1", "Make from:D/a | Cleared ClearedAndMoved"),
            ("x=1 y=1 z=1", "a=1 b=2 c=1", "from:a from:c Write | Moved Stays Moved"),
            ("x=1 y=2", "a=1 old=2~ older=1~", "from:a from:old | Moved Moved Stays"),
            ("x=1", "a=1?", "Write | Stays"),
        ],
    );
    check(
        Extras::Untouched,
        &[
            ("b=1", "a=1", "Write | Stays"),
            ("a=2 b=1", "a=1", "Write from:a | Moved"),
            ("b=1", "old=1~", "from:old | Moved"),
        ],
    );
}

#[test]
fn what_is_in_the_way_is_set_aside_if_the_rules_allow() {
    check(
        Extras::Kept,
        &[
            ("a=2", "a=1 ab=3", "over:a | Replaced Stays"),
            ("a=2", "a@", "Write | Cleared"),
            ("a=2", "a/ a/x=1 b=3", "Write | Cleared Cleared Stays"),
            ("a/ a/x=2", "a=1", "Make Write | Cleared"),
            ("a=2 b=1", "a/? a/x=1 a/y=3?", "Refuse Write | Stays Stays Stays"),
            ("a/ a/x=2 a/y=3 b=4", "a=1?", "Refuse Skip Skip Write | Stays"),
            ("a=2# b=1 c=3+", "a=1", "Skip Write Adjust | Stays"),
            ("a=2", "a=1! b=3! d/!", "Write | Cleared Cleared Deleted"),
        ],
    );
    assert_eq!(shown("a=2", "a=1?", Replaces::Anything, Extras::Kept), "over:a | Replaced");
    assert_eq!(shown("a=2", "a=1", Replaces::Nothing, Extras::Deleted), "Refuse | Stays");
}

#[test]
fn a_folder_goes_with_the_last_thing_in_it() {
    check(
        Extras::Kept,
        &[
            ("x=1", "d/ d/e/ d/e/a=1 f/", "from:d/e/a | Deleted Deleted Moved Stays"),
            ("x=1", "d/ d/a=1 d/b=2", "from:d/a | Stays Moved Stays"),
        ],
    );
    check(
        Extras::Deleted,
        &[(
            "",
            "d/ d/a=1 e/ e/b=2? f/? g@ old=3~",
            "| Deleted Deleted Stays Stays Stays Deleted Stays",
        )],
    );
}

#[test]
fn a_plan_says_what_it_does() {
    let plan = planned(
        "a=2 b=1 c=4 d/ e=5+ f=6",
        "a=1 b=2 c=3 x/ x/y=7 z=8? old=6~",
        Replaces::Recorded,
        Extras::Deleted,
    );
    let name = |text: &str| parse(text).0;
    let rename = |from, to| Action::Rename { from: name(from), to: name(to) };
    let (aside, write) = (|text| Action::SetAside(name(text)), |text| Action::Write(name(text)));
    let actions = [
        aside("c"),
        aside("x/y"),
        rename("b", "a"),
        rename("a", "b"),
        write("c"),
        write("d"),
        rename("old", "f"),
    ];
    assert_eq!(plan.actions(), actions);
    let words = [1, 2, 4].map(|i| format!("{} {}", actions[i], actions[i].name()));
    assert_eq!(words, ["set aside x/y", "rename a", "write c"]);
    assert_eq!(
        Vec::from_iter(plan.touched().into_iter().map(Name::to_string)),
        ["a", "b", "c", "d", "f", "x", "x/y"]
    );
    assert_eq!(Vec::from_iter(plan.going_aside().map(|(i, _)| i)), [0, 1, 2, 4]);
    assert_eq!(plan.bytes_to_write(), 5);
}
