"""This package builds and launches the page. No other imports Gradio."""
