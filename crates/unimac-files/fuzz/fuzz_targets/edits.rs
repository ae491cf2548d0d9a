//! Inputs as edits of a valid text, so that the fuzzer needs no corpus to get past its first line.

/// Where to edit, how many bytes to take out there, and what to put in.
pub type Edit = (u16, u8, Vec<u8>);

/// Enough edits remove all of `text`, so any input can be reached.
pub fn edited(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut text = text.to_vec();
    for (at, removed, inserted) in edits {
        let start = usize::from(*at) % (text.len() + 1);
        let end = text.len().min(start + usize::from(*removed));
        text.splice(start..end, inserted.iter().copied());
    }
    text
}
