/* Whose are the notes that come with a stack. Each language's folder here gives their layout. */
#pragma once

enum notes_kind {
    NOTES_NONE,
    NOTES_OF_PYTHON,
    NOTES_OF_HOTSPOT,
    NOTES_OF_NODE,
};
