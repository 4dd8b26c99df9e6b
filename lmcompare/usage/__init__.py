"""Using one model: training and saving it, filling a blank, scoring tokens, paraphrasing."""
