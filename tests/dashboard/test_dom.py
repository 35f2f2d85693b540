from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.dashboard.browser import MARKUP

TEXTS = st.sampled_from(["", "a", "b", MARKUP, '"><script>'])
ATTRIBUTES = st.dictionaries(st.sampled_from(["title", "class", "hidden"]), TEXTS | st.booleans())
TREES = st.recursive(TEXTS, lambda trees: st.tuples(st.sampled_from(["p", "a"]), ATTRIBUTES, st.lists(trees)))

UPDATE_AND_BUILD = """async (pages) => {
    const { h, update } = await import("/dashboard/dom.js");
    const build = (tree) => (Array.isArray(tree) ? h(tree[0], tree[1], tree[2].map(build)) : tree);
    const [shown, last] = [h("div"), h("div", pages.at(-1).map(build))];
    for (const trees of pages) update(shown, trees.map(build));
    return { equal: shown.isEqualNode(last), text: shown.textContent };
}"""


def text_of(tree):
    return tree if isinstance(tree, str) else "".join(map(text_of, tree[2]))


def test_a_page_that_is_updated_in_place_equals_one_built_anew(page):
    page.goto("/")

    @settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(st.lists(TREES, max_size=3), min_size=2, max_size=4))
    def check(pages):
        assert page.evaluate(UPDATE_AND_BUILD, pages) == {"equal": True, "text": "".join(map(text_of, pages[-1]))}

    check()
