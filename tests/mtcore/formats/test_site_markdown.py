"""Markdown in the dialects of site generators. Just the words between « and » are text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.formats.pages.markdown_inline import InlineReader
from tests.pages import on_windows, translated, unmarked

PAGES = {
    "mkdocs.md": """!!! warning inline "«check» *«this»*"
    «one» :material-check: ++ctrl+c++


    - «two» ==«marked»== [«a link»](a.md){ .button target=_blank } «or» [«a class»][pkg.Class]

???+ note
    === "«a tab»"

        «three» [`code`][] \\@«nobody»

        ```sh
        kept
        ```

/// tip | «a title»
«four»
///

«a term»
:   «its meaning»

::: package.module
    options:
      show: all

--8<-- "some/file.md"
--8<--
some/file.md
other/file.md
--8<--
{!some/file.md!}
{* ../some/file.py hl[1] *}
*[HTML]: Hyper Text

<div class="grid" markdown>
- «five» `kept`
</div>
  [demo]: javascript:alert("kept")

<!-- a flag --> «see» `kept`

## «a heading» { id=own }

<!-- a term -->

:   <!-- a flag -->
    «six» [«seven»][demo]

    !!! note
        «eight»
""",
    "docusaurus.md": """---
sidebar_label: «short»
slug: /kept
---
import Tabs from '@theme/Tabs';
export const Note = ({children}) => (
  <b>kept words</b>

);

:::tip[«a title»]
«one» {props.some_name} <Badge color={{a: 1}}>«two»</Badge> <Icon name="x" />
:::

:::note «another title»

<Tabs groupId="os"
  values={[{label: 'a > b'}]}>
  <TabItem value="kept" label="«a label»">
    «three»
    ```js
    kept
    ```
  </TabItem>
</Tabs>

{/* a comment */}

<TabItem value="kept" label="«a label»">«four»</TabItem>

«see» <a href={url('a b')} onClick={() => go()} title="«a tip»">«five»</a>

<div onClick={() => go()}>«six» {count + 1} «seven»</div>

<div className="list">
  * «eight» `kept`
  * «nine»
</div>

{
  /** kept words */

  a({b: {c: {d: {e: 1}}}})
}

{items.map((item) => (
  <li key={item}>{item}</li>
))}
:::
""",
    "hugo.md": """+++
title = "«a title»"
menu = "main"
[params]
description = "kept"
+++
«see» [«this»]({{< ref "a b.md" >}}) «and» {{< kbd >}}«that»{{< /kbd >}}.
{{< highlight sql "linenos=table" >}}
select name

from kept
{{< /highlight >}}
{{< katex />}}
{{< tab codelang="sh" >}}
kept
{{< /tab >}}
«a» {{< icon name="kept" alt="«a cat»" >}} «sits» <%= kept %>.
{{% details "«a question»" open %}}
«one»
{{% /details %}}
{{< figure src="a.png"
    caption="«a cat»" >}}
{{< katex >}}
kept
{{< /katex >}}
""",
    "json.md": '{\n  "title": "«a title»",\n  "slug": "kept"\n}\n\n«one»\n',
    "jekyll.md": """---
layout: page
parent: «a title»
---
«one» ![«a cat»]({{ "/a b.png" | relative_url }}) [«two»][ref]
{: .note }

{% highlight ruby %}
kept words
{% endhighlight %}
{% if page.x %}«three»{% else %}«four»{% endif %}
{% include note.html text="kept" %}
{::comment}
kept

words
{:/comment}

[ref]: {{ site.baseurl }}/kept
""",
    "myst.md": """(a-label)=
«see» {ref}`«the list» <a-list>`, {py:class}`Kept` «and» [«a span»]{.red}^[«a note»].
% a comment

````{admonition} «a title»
:class: tip

«one»
```{code-block} python
kept
```
````

:::{figure} kept.png
:alt: «a cat»

«a caption»
:::

:::{toctree}
:caption: «contents»
:maxdepth: 2
kept
«a page» <kept>
:::

\\begin{align}
kept
- words
\\end{align}

:a field: «two»
:another: «three»
""",
    "github.md": """> [!NOTE]
> «one»[^a]
>
> <p align="center"><img alt="«a logo»" src=x>
> «two»</p>

[^a]: «three»

    «four»
[^b]: «five» <img alt="«a cat»" src=x> «six»
""",
    "deep.md": "".join(f"{'  ' * n}- «item»\n" for n in range(60)) + "\n«after»\n",
}


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("saved", [str, on_windows])
def test_only_text_is_translated(name, saved):
    text = saved(unmarked(PAGES[name]))
    assert translated(name, text, list) == text
    assert translated(name, text) == saved(unmarked(PAGES[name], str.upper))


@given(
    st.lists(st.sampled_from([line for page in PAGES.values() for line in page.split("\n")[5:]]))
)
def test_lines_of_all_dialects_in_any_order_are_read(lines):
    text = unmarked("\n".join(["start", *lines]))
    assert translated("a.md", text, list) == text
    assert translated("a.md", text).startswith(("START", "<a id"))


def test_what_mdx_would_run_is_escaped():
    assert translated("a.mdx", "a", lambda texts: ["{b} < c"] * len(texts)) == "\\{b\\} \\< c"


def renamed(texts):
    return [f"new {text}" for text in texts]


@pytest.mark.parametrize(
    ("settings", "content", "first", "second"),
    [
        ("_config.yml", "", '<a id="fish--chips"></a>new Fish & `chips`!', "fish--chips-1"),
        (
            "mkdocs.yml",
            "#- attr_list",
            '<a id="fish-chips"></a>new Fish & `chips`!',
            "fish-chips_1",
        ),
        ("mkdocs.yml", "- attr_list", "new Fish & `chips`! {: #fish-chips }", "#fish-chips_1 }"),
        ("hugo.toml", "", "new Fish & `chips`! {#fish--chips}", "{#fish--chips-1}"),
        ("docusaurus.config.ts", "", "new Fish & `chips`! {#fish--chips}", "{#fish--chips-1}"),
    ],
)
def test_a_heading_keeps_its_anchor_as_its_site_writes_one(
    tmp_path, settings, content, first, second
):
    (tmp_path / settings).write_text(content)
    (page := tmp_path / "docs" / "a.md").parent.mkdir()
    page.write_text(text := "# Fish & `chips`!\n## Fish & `chips`!\n## Own {#own}\n## `kept`\n")
    lines = translated(str(page), text, renamed).splitlines()
    assert lines[0] == f"# {first}" and second in lines[1]
    assert lines[2:] == ["## new Own {#own}", "## `kept`"]


def test_a_page_alone_shows_its_generator():
    assert translated("a.md", "+++\n+++\n# A {.big}", renamed).endswith("# new A {.big #a}")


def test_a_callout_keeps_its_keyword_where_mkdocs_has_callouts(tmp_path):
    (page := tmp_path / "a.md").write_text(text := ">? NOTE: **A title.**\n> Words.")
    assert translated(str(page), text, renamed).startswith(">new ? NOTE")
    (tmp_path / "mkdocs.yml").write_text("markdown_extensions: [callouts]")
    assert translated(str(page), text, renamed) == ">? NOTE: **new A title.**\n> new Words."


@pytest.mark.parametrize("piece", ["*word* ", "word  \n"])
def test_a_paragraph_is_parsed_a_fixed_number_of_times(monkeypatch, piece):
    parsed, parse = [], InlineReader._parse
    monkeypatch.setattr(InlineReader, "_parse", lambda own, t: parsed.append(t) or parse(own, t))
    assert translated("a.md", text := piece * 300) == text.upper()
    assert sum(map(len, parsed)) < 4 * len(text)


def test_a_link_before_a_footnote_keeps_its_reference():
    page = "See [this][^1].\n\n[this]: a.md\n"
    assert translated("a.md", page).startswith("SEE [THIS][this][^1].")


def test_a_paragraph_that_starts_with_an_emoji_is_one_text():
    assert translated("a.md", ":smile: a **b\nc** d\n:tada: e") == ":smile: A **B C** D :tada: E"
