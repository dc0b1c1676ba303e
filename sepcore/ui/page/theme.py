"""The theme's fonts ship with Gradio, so the page asks for no outside address."""

import gradio as gr

THEME = gr.themes.Base(
    primary_hue="blue",
    neutral_hue="slate",
    font=[gr.themes.LocalFont("Source Sans Pro", weights=(400, 700)), gr.themes.Font("sans-serif")],
    font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
    text_size=gr.themes.Size(xxs="11px", xs="12px", sm="14px", md="16px", lg="17px", xl="22px", xxl="28px"),
).set(
    # The colours themselves, light and dark, are in static/css/base.css.
    **{
        f"{name}{mode}": f"var(--{colour})"
        for name, colour in {
            "body_background_fill": "page",
            "body_text_color": "ink",
            "body_text_color_subdued": "muted",
            "background_fill_primary": "card",
            "border_color_primary": "line",
        }.items()
        for mode in ("", "_dark")
    },
    color_accent="var(--accent)",
    block_background_fill="transparent",
    block_background_fill_dark="transparent",
    block_border_width="0px",
    block_padding="0px",
    layout_gap="14px",
)
