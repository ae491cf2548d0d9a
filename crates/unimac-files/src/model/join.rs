//! Going through two sorted lists side by side.

use std::cmp::Ordering;

use super::entry::Entry;
use super::name::Name;

/// Something that is sorted by its path.
pub trait Named {
    fn name(&self) -> &Name;
}

impl<C> Named for Entry<C> {
    fn name(&self) -> &Name {
        &self.name
    }
}

impl<T> Named for (Name, T) {
    fn name(&self) -> &Name {
        &self.0
    }
}

/// What each of two lists has under one name. At least one has something.
pub type Both<A, B> = (Option<A>, Option<B>);

impl<A: Named, B: Named> Named for Both<A, B> {
    fn name(&self) -> &Name {
        let right = || self.1.as_ref().map(B::name);
        self.0.as_ref().map(A::name).or_else(right).expect("one side is there")
    }
}

/// Each name of either list, in order. An error is passed on as soon as it is met.
pub fn join<A: Named, B: Named, E>(
    left: impl Iterator<Item = Result<A, E>>,
    right: impl Iterator<Item = Result<B, E>>,
) -> impl Iterator<Item = Result<Both<A, B>, E>> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || {
        let order = match (left.peek(), right.peek()) {
            (None, None) => return None,
            (Some(Ok(a)), Some(Ok(b))) => a.name().cmp(b.name()),
            (Some(Err(_)), _) | (_, None) => Ordering::Less,
            (_, Some(Err(_))) | (None, _) => Ordering::Greater,
        };
        let (a, b) = (left.next_if(|_| order.is_le()), right.next_if(|_| order.is_ge()));
        Some(a.transpose().and_then(|a| Ok((a, b.transpose()?))))
    })
}

#[test]
fn each_name_comes_once_and_an_error_at_once() {
    let list = |names: &'static str| {
        names
            .bytes()
            .map(|c| if c == b'!' { Err(()) } else { Ok((Name::parse(&[c]).unwrap(), ())) })
    };
    let shown = |both: Result<Both<_, _>, ()>| match &both {
        Ok(both @ (a, b)) => format!("{}{}", both.name(), 2 * a.iter().len() + b.iter().len()),
        Err(()) => "!".into(),
    };
    assert_eq!(String::from_iter(join(list("acd"), list("bc!e")).map(shown)), "a2b1c3!d2e1");
}
