import screening as sc


def test_a_label_stays_text_in_every_table_that_jupyter_shows():
    label = "<b>$x$"
    table = sc.simulate(6, batches=1, crossovers=0, seed=1).table.replace("Protein_1", label)
    screen = sc.read(table, control="Control")
    fit = sc.fit(screen)
    for result in (screen, sc.rank(fit), sc.pick(fit), sc.plan(fit), sc.contrasts(screen), sc.check(screen)):
        html = result._repr_html_()
        assert html.startswith('<div class="tex2jax_ignore mathjax_ignore">') and label not in html
    assert "&lt;b&gt;$x$" in sc.rank(fit)._repr_html_()
