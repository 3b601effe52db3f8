import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

export default defineConfig(
  { ignores: ['dist', 'busload-runs', 'test-results', 'playwright-report', 'tests/samples'] },
  js.configs.recommended,
  ts.configs.recommended,
  // The type checker reports unknown names, and knows each file's globals.
  { rules: { 'no-undef': 'off', eqeqeq: 'error' } },
  {
    files: ['{runner,dashboard,fixtures,journeys}/**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    // One statement does one thing.
    files: ['{runner,dashboard}/**/*.{ts,tsx}'],
    rules: {
      'no-sequences': ['error', { allowInParentheses: false }],
      'no-multi-assign': 'error',
      'no-nested-ternary': 'error',
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(VariableDeclarator[id.type=ArrayPattern][init.type=ArrayExpression], AssignmentExpression[left.type=ArrayPattern][right.type=ArrayExpression])',
          message: 'Write a statement for each variable.',
        },
        {
          selector:
            ':not(ExpressionStatement, ArrowFunctionExpression, ForStatement) > AssignmentExpression[operator!="??="]',
          message: 'Give the assignment a statement of its own.',
        },
        { selector: 'ReturnStatement > UnaryExpression[operator=void]', message: 'Do it, and then return.' },
      ],
    },
  },
  { files: ['tests/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
