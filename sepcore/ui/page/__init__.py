"""All that imports Gradio."""
