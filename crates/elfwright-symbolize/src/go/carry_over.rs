//! Makes a debug file name Go's frames as well as its program does.

use elfwright_elf::{Elf, Section};
use elfwright_locate::Located;

use super::find::find;
use super::pclntab;
use super::supplement::Supplement;
use super::table::GoTable;
use crate::reason::Reason;

/// Adds to `debug` what it lacks to give the frames that Go's table in `source` gives. If `source`
/// is not a Go program, this does nothing.
pub fn carry_over_go_table(source: &Located, debug: &mut Elf) -> Result<(), Reason> {
    let Some(wanted) = find(source, || None).transpose()? else { return Ok(()) };
    match find(&Located::alone(debug.clone()), || None) {
        Some(Ok(own)) if is_as_good(&own, &wanted) => return Ok(()),
        Some(_) => {}
        None => {
            debug.add_section(Section::new(pclntab::SECTION, wanted.pclntab.bytes()?.to_vec()));
        }
    }
    // The view runs to the end of the section that holds the trees, among much else.
    let to_end_of_section = match &wanted.trees {
        Some(trees) => trees.all()?,
        None => &[],
    };
    let trees = to_end_of_section.get(..wanted.pclntab.end_of_trees()).unwrap_or(to_end_of_section);
    debug.set_section(Supplement { text: wanted.pclntab.text, trees }.to_section());
    Ok(())
}

fn is_as_good(own: &GoTable, wanted: &GoTable) -> bool {
    own.pclntab.text == wanted.pclntab.text && (own.trees.is_some() || wanted.trees.is_none())
}
