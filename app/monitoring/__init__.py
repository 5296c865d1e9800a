"""The charts and tables of monitoring, which its page and its report share. Nothing here imports Gradio."""
