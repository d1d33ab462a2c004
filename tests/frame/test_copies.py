from linkqa.frame.copies import keeping_copies
from linkqa.frame.records import pair_fields
from linkqa.study.load import load_study
from tests.support.frames import build_frame
from tests.support.linkage import write_linkage, write_study


def test_records_are_parsed_once_unless_they_change_and_no_copy_is_left(tmp_path):
    study = load_study(
        write_study(write_linkage(tmp_path, persons=60), resources={"spill": "fast"})
    )
    frame = build_frame(study, tmp_path / "scratch", tmp_path / "frame", seed=1, depth=5)
    pairs = frame.reserve()

    def sexes():
        return set(pair_fields(study, pairs, frame, tmp_path / "scratch")["sex_l"])

    def copies():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "fast").glob("*/*")}

    with keeping_copies(study, tmp_path / "scratch"):
        assert sexes() == {"F", "M"}
        first = copies()
        assert sexes() == {"F", "M"}
        assert len(first) == 2
        assert copies() == first
        left = tmp_path / "left.csv"
        left.write_text(left.read_text().replace(",F,", ",W,"))
        assert sexes() == {"W", "M"}
    assert not list((tmp_path / "fast").iterdir())
