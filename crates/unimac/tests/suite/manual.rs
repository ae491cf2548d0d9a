//! The manual's table of algorithms is the library's.

use unimac::Algorithm;

#[test]
fn the_table_of_algorithms_is_current() {
    let row = |a: &Algorithm| {
        let (key, nonce, bits) = (a.key_lengths(), a.nonce_lengths(), 8 * a.tag_len());
        format!(
            "| `{a}` | {} | {key} | {nonce} | {bits} | {} | {} |\n",
            a.status(),
            a.forgery_bound(),
            a.nonce_reuse()
        )
    };
    let rows: String = Algorithm::all().iter().map(row).collect();
    let page = include_str!("../../../../docs/algorithms.md");
    assert!(
        page.contains(&format!("---|\n{rows}\n")),
        "docs/algorithms.md should have these rows:\n{rows}"
    );
}
